// Package setup writes a new installation's files, and reviews a configuration
// for what is valid but may not be meant.
package setup

import (
	"crypto/rand"
	_ "embed" // for the template
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/deploy"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/internal/text/textfile"
)

//go:embed template.yaml
var template []byte

// placeholderMark is in every id that the template makes up.
const placeholderMark = "REPLACEME"

// Files are the paths that [Init] wrote.
type Files struct{ Config, MasterKey, Manifest string }

// Init writes a configuration at path, and a master key and the Slack manifest
// beside it. It writes all three or none, and never over a file that exists.
func Init(path string) (Files, error) {
	dir := filepath.Dir(path)
	files := Files{Config: path, MasterKey: filepath.Join(dir, "master.key"), Manifest: filepath.Join(dir, "slack-manifest.yaml")}
	if clean := filepath.Clean(path); clean == files.MasterKey || clean == files.Manifest {
		return Files{}, fmt.Errorf("%s is the name of another file that init writes; choose another for the configuration", path)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Files{}, err
	}
	key := make([]byte, 32)
	rand.Read(key)

	var written []string
	for _, file := range []struct {
		path string
		data []byte
		mode fs.FileMode
	}{
		{files.Config, configuration(), 0o644},
		{files.Manifest, deploy.Manifest(config.SocketMode), 0o644},
		{files.MasterKey, append(hex.AppendEncode(nil, key), '\n'), 0o600},
	} {
		if err := create(file.path, file.data, file.mode); err != nil {
			for _, path := range written {
				err = errors.Join(err, os.Remove(path))
			}
			return Files{}, err
		}
		written = append(written, file.path)
	}
	return files, nil
}

var rehearsal = regexp.MustCompile(`\[echo, .*`)

// configuration is the template. Windows and bare containers have no echo, so
// there the rehearsal asks this program for its version.
func configuration() []byte {
	self, err := os.Executable()
	if _, noEcho := exec.LookPath("echo"); noEcho == nil || err != nil {
		return template
	}
	return rehearsal.ReplaceAllLiteral(template, fmt.Appendf(nil, "[%q, version]", self))
}

func create(path string, data []byte, mode fs.FileMode) error {
	err := textfile.Create(path, data, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, so nothing was written; name a file in another folder with --config", path)
	}
	return err
}

// NextSteps tells the operator how to get from these files to a running bot.
func (f Files) NextSteps() string {
	flag := " --config " + plain.ShellWords(f.Config)
	if f.Config == "countersign.yaml" {
		flag = ""
	}
	return fmt.Sprintf(nextSteps, f.Manifest, f.Config, plain.ShellWords(f.MasterKey), flag)
}

const nextSteps = `Next:
1. At https://api.slack.com/apps, create an app from %[1]s and install it.
   docs/slack-setup.md says where its two tokens are.
2. In %[2]s, replace the ids marked REPLACEME.
3. If phones can reach the server, set public_url: approvers then tap Review and
   Approve in a browser. Without it, people answer with 'countersign respond'.
   Browsers keep device keys per origin: anything else on that host name can use
   them, and moving the page strands them. So choose a dedicated HTTPS host name
   that you will keep.
4. Back up the master key, away from the database and out of version control. Set
   SLACK_BOT_TOKEN and SLACK_APP_TOKEN, and:
     export COUNTERSIGN_MASTER_KEY_FILE=%[3]s
5. Each admin runs 'countersign key new' on their own device. Then, here:
     countersign config check%[4]s
     countersign admin enroll%[4]s USER KEY
     countersign doctor%[4]s
     countersign serve%[4]s
6. In Slack, one admin types /countersign rehearsal, and the other approves it.
`
