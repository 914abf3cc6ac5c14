//go:build unix

package runner_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

func commandJob(t *testing.T, command ...string) runner.Job {
	job := sampleJob(config.Step{Command: command})
	job.Dir = t.TempDir()
	return job
}

func writeFile(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

func TestEachValueFillsOneArgument(t *testing.T) {
	job := commandJob(t, "printf", "<%s>", "{name}", "--name={name}", "{ids}", "{{name}}", "")
	job.Params["name"] = `a b; $(c) "*", {ids}`
	got := runner.Run(t.Context(), job)
	expect(t, got, runner.Succeeded, "exit status 0")
	if want := `<a b; $(c) "*", {ids}><--name=a b; $(c) "*", {ids}><1><2><{name}><>`; string(got.Output) != want {
		t.Errorf("got  %s\nwant %s", got.Output, want)
	}
}

func TestEnvironmentHoldsOnlyWhatIsNamed(t *testing.T) {
	t.Setenv("NAMED", "yes")
	t.Setenv("SLACK_BOT_TOKEN", "sample")
	t.Setenv("COUNTERSIGN_REQUEST_ID", "stale")
	job := commandJob(t, "env")
	job.Approvers = []config.UserID{"U0BOB", "U0CAT"}
	job.Step.Env = []string{"NAMED", "NOT_SET_ANYWHERE", "COUNTERSIGN_REQUEST_ID"}
	got := strings.Split(strings.TrimSpace(string(runner.Run(t.Context(), job).Output)), "\n")
	slices.Sort(got)
	if want := []string{"COUNTERSIGN_APPROVERS=U0BOB,U0CAT", "COUNTERSIGN_REQUESTER=U0ANN", "COUNTERSIGN_REQUEST_ID=req1", "NAMED=yes", "PATH=" + os.Getenv("PATH")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEnvironmentTakesPlainAndRenamedValues(t *testing.T) {
	t.Setenv("PGPASSWORD", "the server's")
	t.Setenv("BILLING_PASSWORD", "its own")
	job := commandJob(t, "sh", "-c", `echo "$HOME|$PGPASSWORD|${{BILLING_PASSWORD-unset}}|${{PAGER-unset}}|${{TZ-unset}}"`)
	job.Step.SetEnv = []config.Variable{{Name: "HOME", Value: "/var/a b"}, {Name: "PAGER"}, {Name: "PGPASSWORD", From: "BILLING_PASSWORD"}, {Name: "TZ", From: "NOT_SET_ANYWHERE"}}
	if got, want := string(runner.Run(t.Context(), job).Output), "/var/a b|its own|unset||unset\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACommandLearnsOfItsRequest(t *testing.T) {
	t.Setenv("COUNTERSIGN_REQUESTER", "the server's")
	job := commandJob(t, "sh", "-c", `echo "$* <$COUNTERSIGN_REQUESTER> <$COUNTERSIGN_APPROVERS>"`, "sh", "{request.requester}", "id={request.id}", "{{request.id}}")
	job.Phase, job.Step.Env = runner.PreviewPhase, []string{"COUNTERSIGN_REQUESTER"}
	if got, want := string(runner.Run(t.Context(), job).Output), "U0ANN id=req1 {request.id} <the server's> <>\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRelativeProgramRunsInItsFolderWithNoInput(t *testing.T) {
	job := commandJob(t, "./show")
	writeFile(t, filepath.Join(job.Dir, "show"), "#!/bin/sh\ncat - beside\n", 0o700)
	writeFile(t, filepath.Join(job.Dir, "beside"), "found", 0o600)
	if err := runner.Check(job.Step, job.Dir); err != nil {
		t.Error(err)
	}
	if got := runner.Run(t.Context(), job); string(got.Output) != "found" {
		t.Errorf("got %s: %s", got.Summary, got.Output)
	}
}

func TestVerdictsAndOutput(t *testing.T) {
	for _, c := range []struct {
		phase           runner.Phase
		script          string
		status          runner.Status
		summary, output string
	}{
		{runner.RunPhase, "echo out; echo err >&2", runner.Succeeded, "exit status 0", "out\nerr\n"},
		{runner.RunPhase, "echo err >&2; exit 3", runner.Failed, "exit status 3", "err\n"},
		{runner.RunPhase, "echo out; kill -TERM $$", runner.Unknown, "ended by signal: terminated", "out\n"},
		{runner.PreviewPhase, "echo out; echo err >&2", runner.Succeeded, "exit status 0", "out\n"},
		{runner.PreviewPhase, "echo err >&2; exit 1", runner.Failed, "exit status 1", "err\n"},
	} {
		job := commandJob(t, "sh", "-c", c.script)
		job.Phase = c.phase
		got := runner.Run(t.Context(), job)
		expect(t, got, c.status, c.summary)
		if string(got.Output) != c.output {
			t.Errorf("%s: output %q, want %q", c.script, got.Output, c.output)
		}
	}
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	const row = "copied one more row\n"
	for text, ends := range map[string][2]string{
		"first\n" + strings.Repeat(row, 5000) + "FATAL: disk full\n": {"row", row},
		"first" + strings.Repeat("語", 50000) + "FATAL: disk full\n":  {"語", "語"},
	} {
		job := commandJob(t, "sh", "-c", "cat text; exit 1")
		writeFile(t, filepath.Join(job.Dir, "text"), text, 0o600)
		head, tail, _ := strings.Cut(string(runner.Run(t.Context(), job).Output), runner.Gap)
		if !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) || min(len(head), len(tail)) < 31<<10 ||
			!strings.HasSuffix(head, ends[0]) || !strings.HasPrefix(tail, ends[1]) {
			t.Errorf("kept %d and %d bytes, the latter from %.30q", len(head), len(tail), tail)
		}
	}
}

func TestOutputIsCappedWithoutBreakingTheCommand(t *testing.T) {
	for _, size := range []int{runner.MaxOutput, runner.MaxOutput + 1, 5 << 20} {
		got := runner.Run(t.Context(), commandJob(t, "head", "-c", strconv.Itoa(size), "/dev/zero"))
		expect(t, got, runner.Succeeded, "exit status 0")
		if cut := size > runner.MaxOutput; len(got.Output) > runner.MaxOutput || got.Truncated != cut || (!cut && len(got.Output) != size) {
			t.Errorf("of %d bytes, kept %d, truncated %v", size, len(got.Output), got.Truncated)
		}
	}
}

func TestProgramsThatCannotStart(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "no-such-tool"), "#!/bin/sh\n", 0o600)
	for program, want := range map[string]string{
		"./missing":      "does not exist",
		"./no-such-tool": "not an executable file",
		"./":             "not an executable file",
		"no-such-tool":   "write ./no-such-tool",
		"./{name}":       "holds a placeholder",
	} {
		job := commandJob(t, program)
		job.Dir = dir
		expect(t, runner.Run(t.Context(), job), runner.Failed, want)
		if err := runner.Check(job.Step, dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Check(%s) = %v, want %q", program, err, want)
		}
	}
	job := commandJob(t, "./windows")
	writeFile(t, filepath.Join(job.Dir, "windows"), "#!/bin/sh\r\n", 0o700)
	expect(t, runner.Run(t.Context(), job), runner.Failed, "Windows line endings")
}

func TestRefusedJobsStartNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx                context.Context
		name, ids, summary string
	}{
		{t.Context(), "", "1", "name has no value"},
		{t.Context(), "a", "", "ids has no value"},
		{t.Context(), "-c", "1", "name does not fit its rule"},
		{t.Context(), "a", "1,-c", "ids does not fit its rule"},
		{t.Context(), "a", "1 OR true", "ids does not fit its rule"},
		{t.Context(), "a", "1,2,3,4,5,6", "ids does not fit its rule"},
		{t.Context(), "a\nb", "1", "name does not fit its rule"},
		{t.Context(), " a", "1", "name does not fit its rule"},
		{cancelled, "a", "1", "not started: interrupted"},
	} {
		job := commandJob(t, "touch", "started", "{name}", "{ids}")
		job.Params = map[string]string{"name": c.name, "ids": c.ids}
		expect(t, runner.Run(c.ctx, job), runner.Failed, c.summary)
		if entries, err := os.ReadDir(job.Dir); err != nil || len(entries) > 0 {
			t.Errorf("%s: the command ran (%v)", c.summary, err)
		}
	}
}

// On Windows "./wipe" can turn out to be wipe.cmd, which the configuration cannot see.
func TestBatchFileGetsNoValue(t *testing.T) {
	for _, name := range []string{"wipe.cmd", "wipe.BAT", "wipe.bat. "} {
		job := commandJob(t, "./"+name, "{name}")
		writeFile(t, filepath.Join(job.Dir, name), "#!/bin/sh\n", 0o700)
		expect(t, runner.Run(t.Context(), job), runner.Failed, "batch file")
		if runner.Check(job.Step, job.Dir) == nil {
			t.Errorf("Check accepts a value for %s", name)
		}
		job.Step.Command[1] = "{{fixed}}"
		expect(t, runner.Run(t.Context(), job), runner.Succeeded, "exit status 0")
	}
}

func TestTimeoutIsUnknown(t *testing.T) {
	job := commandJob(t, "sleep", "600")
	job.Step.Timeout = time.Second
	expect(t, runner.Run(t.Context(), job), runner.Unknown, "timed out after 1s")
}

// interrupt runs a script until it has opened ./pipe to write, which it returns.
func interrupt(t *testing.T, script string) (runner.Result, *os.File) {
	t.Parallel()
	job := commandJob(t, "sh", "-c", script)
	path := filepath.Join(job.Dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan runner.Result, 1)
	go func() { done <- runner.Run(ctx, job) }()

	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pipe.Close() })
	cancel()
	return <-done, pipe
}

func TestInterruptedCommandMayCleanUp(t *testing.T) {
	got, _ := interrupt(t, "trap 'echo cleaned up; exit 0' TERM; (exec sleep 600 >pipe) & wait")
	expect(t, got, runner.Unknown, "interrupted")
	if !strings.Contains(string(got.Output), "cleaned up") {
		t.Errorf("output %q", got.Output)
	}
}

func TestCancellationKillsTheWholeGroup(t *testing.T) {
	prereq.Slow(t) // it waits out the grace before a kill
	// The shell ends at SIGTERM, and its child does not.
	got, pipe := interrupt(t, "(trap '' TERM; exec sleep 600 >pipe) & wait")
	expect(t, got, runner.Unknown, "interrupted and was killed")
	watchdog := time.AfterFunc(time.Minute, func() { pipe.Close() })
	defer watchdog.Stop()
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the grandchild outlived the command: %v", err)
	}
}

func TestLeftoverProcessDoesNotHoldTheVerdict(t *testing.T) {
	got := runner.Run(t.Context(), commandJob(t, "sh", "-c", "sleep 600 & echo $!"))
	expect(t, got, runner.Succeeded, "exit status 0")
	pid, err := strconv.Atoi(strings.TrimSpace(string(got.Output)))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the leftover was no longer running: %v", err)
	}
}
