// Package tests drives the built binary through the Slack simulator.
package tests

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

var buildDir string

func TestMain(m *testing.M) {
	var err error
	buildDir, err = os.MkdirTemp("", "countersign-tests-")
	// These tests often wait for a timer, so more of them than cores can run at once. -parallel still overrides this.
	if err = errors.Join(err, flag.Set("test.parallel", fmt.Sprint(runtime.GOMAXPROCS(0)+1))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// fastRateScale multiplies Slack's rate limits for most tests, which act faster than people.
const fastRateScale = 1000

// binary returns the product, built with the race detector if the tests were.
// Under -short it skips the test.
func binary(t testing.TB) string {
	t.Helper()
	return scaledBinary(t, fastRateScale)
}

var builds sync.Map // from a rate scale to the function that builds for it once

// scaledBinary is [binary] with a server that keeps to Slack's rate limits times rateScale.
func scaledBinary(t testing.TB, rateScale float64) string {
	t.Helper()
	prereq.Slow(t)
	once, _ := builds.LoadOrStore(rateScale, sync.OnceValues(func() (string, error) { return build(rateScale) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(rateScale float64) (string, error) {
	path := filepath.Join(buildDir, fmt.Sprint("scale-", rateScale), "countersign")
	args := []string{"build", "-o", path}
	if rateScale != 1 { // Tests of Slack's real limits get the default, as a release does.
		args = append(args, fmt.Sprint("-ldflags=-X main.slackRateScale=", rateScale))
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "../cmd/countersign")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	// go test caches a result by the files that the test itself looked at.
	return path, filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != ".." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}

// runSideBySide gives subtests that mostly wait one of -parallel's slots to share.
func runSideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}
