//go:build unix

package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/runner"
	"github.com/countersign-bot/countersign/verify"
)

// A statement that is cut short can do what nobody approved.
func TestACommandReadsItsWholeTextAfterTheServerHasDied(t *testing.T) {
	text := strings.Repeat("delete from t where id = 1;\n", 40_000) // more than any pipe holds
	if dir := os.Getenv("RUNNER_TEST_FOLDER"); dir != "" {
		job := commandJob(t, "sh", "-c", "kill -9 $PPID; cat > read")
		job.Dir, job.Step.Stdin, job.Texts = dir, "sql", verify.Texts{"sql": verify.NewText(text)}
		t.Fatal(runner.Run(t.Context(), job).Summary)
	}
	dir, temporary := t.TempDir(), t.TempDir()
	fifo := filepath.Join(dir, "read")
	if out, err := exec.Command("mkfifo", fifo).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	server := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), "RUNNER_TEST_FOLDER="+dir, "TMPDIR="+temporary)
	if out, _ := server.CombinedOutput(); server.ProcessState.String() != "signal: killed" {
		t.Fatalf("the server was not killed: %s", out)
	}
	if got, err := os.ReadFile(fifo); err != nil || string(got) != text {
		t.Errorf("the command read %d of %d bytes (%v)", len(got), len(text), err)
	}
	if left, _ := filepath.Glob(filepath.Join(temporary, "countersign-*")); len(left) > 0 {
		t.Errorf("the text was left in %s", left)
	}
}
