package tests

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

// releasedCommits has a line for each release, oldest first. .ci/run reads it too.
//
//go:embed testdata/released-commits
var releasedCommits string

// A release is the product as it was published. It is built from git history, at most once.
type release struct {
	commit string
	number int // the first release is 1
	build  func() (path string, err error)
}

// The numbers of the releases that tests tell apart.
const (
	firstRelease = 1
	// signingRelease brought long answers, approval links, invitations and the executor.
	signingRelease = 2
)

var releases = func() (all []release) {
	for i, commit := range strings.Fields(releasedCommits) {
		all = append(all, release{commit, i + 1, sync.OnceValues(func() (string, error) { return buildRelease(commit) })})
	}
	return all
}()

// forEachRelease runs a subtest for the release with that number, and for each later one.
func forEachRelease(t *testing.T, since int, test func(*testing.T, release)) {
	for _, r := range releases[since-1:] {
		t.Run(r.commit[:7], func(t *testing.T) { test(t, r) })
	}
}

// binary returns the release's program. Under -short it skips the test.
func (r release) binary(t testing.TB) string {
	t.Helper()
	prereq.Slow(t)
	prereq.Found(t, runIn("..", "git", "cat-file", "-e", r.commit+"^{commit}"))
	path, err := r.build()
	check(t, err)
	return path
}

// buildRelease uses the flags of .ci/run's own builds, so that the dependencies come
// from the build cache. Even -trimpath would compile them all again.
func buildRelease(commit string) (string, error) {
	source := filepath.Join(buildDir, commit)
	if err := os.Mkdir(source, 0o700); err != nil {
		return "", err
	}
	if err := runIn("..", "git", "archive", "--output", source+".tar", commit); err != nil {
		return "", err
	}
	if err := runIn(source, "tar", "-xf", source+".tar"); err != nil {
		return "", err
	}
	return filepath.Join(source, "countersign"), runIn(source, "env", "CGO_ENABLED=0", "go", "build", "./cmd/countersign")
}

func runIn(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, strings.TrimSpace(string(out)))
	}
	return nil
}

// using runs fn with another binary behind the site's commands.
func (s *site) using(program string, fn func()) {
	defer func(before string) { s.program = before }(s.program)
	s.program = program
	fn()
}

// enrolByCommand leaves the database to the site's own binary.
func (s *site) enrolByCommand(people ...*person) {
	s.t.Helper()
	for _, p := range people {
		s.cli("admin", "enroll", string(p.id), p.key.Public().String())
	}
}
