package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"time"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// outputGrace is how long a process that the command left behind may hold its output open.
const outputGrace = 2 * time.Second

func runCommand(ctx context.Context, job Job) Result {
	program, err := programOf(job.Step.Command, job.Dir)
	if err != nil {
		return notStarted(err)
	}
	args, err := Arguments(job)
	if err != nil {
		return notStarted(err)
	}
	var output, stdout capture
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = job.Dir, environment(job), outputGrace
	cmd.Stdout, cmd.Stderr = &output, &output
	if job.Step.Stdin != "" {
		in, err := newInput(job.Texts[job.Step.Stdin].Text)
		if err != nil {
			return notStarted(fmt.Errorf("cannot write its text to the temporary folder: %w", textfile.Cause(err)))
		}
		defer in.discard()
		cmd.Stdin = in.File
	}
	if job.Phase.readOnly() {
		cmd.Stdout = io.MultiWriter(&output, &stdout)
	}
	group, err := startGroup(cmd)
	if err != nil {
		return notStarted(explainStart(err))
	}
	defer group.release()

	// Wait also reports trouble with the pipes; only the exit status is a verdict.
	_ = cmd.Wait()
	switch state := cmd.ProcessState; {
	case state == nil:
		return output.result(Unknown, "its exit status was lost")
	case group.killed.Load(): // a program that exits 0 when told to stop has not thereby done its work
		return output.result(Unknown, interruption(ctx, job.Step)+" and was killed")
	case state.Success() && job.Phase.readOnly():
		return stdout.result(Succeeded, state.String())
	case state.Success():
		return output.result(Succeeded, state.String())
	case !state.Exited():
		return output.result(Unknown, "ended by "+state.String())
	default:
		return output.result(Failed, state.String())
	}
}

// explainStart leaves out the host's paths, and names the usual causes.
func explainStart(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the working folder or the interpreter in the program's #! line does not exist; is the script saved with Windows line endings?")
	}
	return textfile.Cause(err)
}
