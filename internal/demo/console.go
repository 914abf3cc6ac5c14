package demo

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/demo/sample"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/verify"
)

// A transcript is what a terminal shows of its latest command.
type transcript struct {
	Text    string `json:"text"`
	Running bool   `json:"running"`
}

// A console runs one command at a time, and keeps its output.
type console struct {
	mu    sync.Mutex
	shown transcript
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shown.Text += string(p)
	return len(p), nil
}

func (c *console) read() transcript {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shown
}

func (c *console) begin(args []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shown.Running {
		return errors.New("the last command is still running")
	}
	line := "$ countersign"
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = strconv.Quote(arg)
		}
		line += " " + arg
	}
	c.shown = transcript{line + "\n", true}
	return nil
}

func (c *console) finish(outcome string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shown = transcript{c.shown.Text + "[" + outcome + "]", false}
}

// launch starts the real binary in the demo's folder, and calls succeeded if it
// does. None of the visitor's own settings or secrets reach it.
func (d *Demo) launch(c *console, env, args []string, succeeded func()) error {
	if err := c.begin(args); err != nil {
		return err
	}
	cmd := exec.CommandContext(d.life, d.opt.Program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = d.dir, c, c, time.Second
	cmd.Env = append([]string{"PATH=" + filepath.Dir(d.opt.Program), "USER=" + os.Getenv("USER")}, env...)
	d.tasks.Go(func() {
		if err := cmd.Run(); err != nil {
			c.finish(err.Error())
			return
		}
		succeeded()
		c.finish(cmd.ProcessState.String())
	})
	return nil
}

// runPipeline asks for a deployment, as a CI job would. It asks on behalf of
// Sofia, a supervisor, to show that she then cannot approve.
func (d *Demo) runPipeline() error {
	data, err := sample.Read(d.dir)
	if err != nil {
		return err
	}
	release := strconv.Itoa(data.Release + 1)
	return d.launchJob(d.token, "deploy", []string{"release=" + release, "--for", string(sofia)}, "weekly release", "deploy", release)
}

// launchJob has 'countersign run' guard one of the sample commands.
func (d *Demo) launchJob(token secret.Value[string], op config.OperationName, options []string, reason string, command ...string) error {
	env := []string{"COUNTERSIGN_URL=" + d.serverURL, "COUNTERSIGN_TOKEN=" + token.Reveal()}
	args := slices.Concat([]string{"run", string(op)}, options, []string{"--reason", reason, "--", filepath.Base(d.opt.Program), "demo", "sample"}, command)
	return d.launch(&d.consoles.pipeline, env, args, func() {})
}

// A hostCommand is one of countersign admin's.
type hostCommand string

// runOnHost runs a host command. An invitation is always for the newcomer. The others act on
// the persona, since nobody in Slack can restore or unlock the demo's only admin.
func (d *Demo) runOnHost(command hostCommand, p *persona) error {
	args, succeeded := []string{"admin", string(command)}, func() {}
	switch command {
	case "unfreeze":
	case "restore", "unlock":
		args = append(args, string(p.ID))
	case "invite":
		args = append(args, string(nia))
	case "enroll":
		seed := randomKey()
		args = append(args, string(p.ID), verify.NewDeviceKey(seed).Public().String())
		succeeded = func() { p.setPrivateKey(seed) }
	default:
		return fmt.Errorf("the demo has no host command %q", command)
	}
	key := d.masterKey.Reveal()
	return d.launch(&d.consoles.host, []string{secret.MasterKeyVar + "=" + hex.EncodeToString(key[:])}, args, succeeded)
}
