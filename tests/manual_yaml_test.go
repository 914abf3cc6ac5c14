package tests

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

var (
	yamlSetting = regexp.MustCompile(`\A(\s*#.*\n)*\s*[a-z_]+:\s`)
	programName = regexp.MustCompile(`\./[a-z-]+`)
	variable    = regexp.MustCompile(`\b[A-Z]+(_[A-Z]+)+\b`)
)

// A follower pastes one page's examples, one after another, into the file that init wrote.
type follower struct {
	t        *testing.T
	dir      string
	env      []string
	settings map[string]yaml.Node
}

func newFollower(t *testing.T, page string) *follower {
	f := &follower{t: t, dir: t.TempDir()}
	f.env = []string{"PATH=" + filepath.Dir(binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")}
	f.shell("countersign init")
	template, err := os.ReadFile(filepath.Join(f.dir, "countersign.yaml"))
	check(t, err)
	check(t, yaml.Unmarshal(bytes.ReplaceAll(template, []byte("REPLACEME"), []byte("0SAMPLE")), &f.settings))
	check(t, os.CopyFS(filepath.Join(f.dir, "recipes"), os.DirFS("../deploy/recipes")))
	// Each variable that the page names gets a value of its own, which would also do as a webhook's secret.
	for _, name := range variable.FindAllString(page, -1) {
		if !strings.HasSuffix(name, "_FILE") {
			f.env = append(f.env, name+"="+base64.StdEncoding.EncodeToString([]byte(name+" has this sample value")))
		}
	}
	return f
}

func (f *follower) shell(script string) {
	f.t.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = f.dir, f.env
	if out, err := shell.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// paste adds an example to the file. One with a site is a whole file, and replaces it.
func (f *follower) paste(example string) {
	var added map[string]yaml.Node
	check(f.t, yaml.Unmarshal([]byte(example), &added))
	if len(added) == 0 {
		f.t.Fatal("the example has no settings")
	}
	if _, whole := added["site"]; whole {
		clear(f.settings)
	}
	for key, value := range added {
		if present := f.settings[key]; present.Kind == yaml.MappingNode {
			var entries map[string]yaml.Node
			check(f.t, errors.Join(present.Decode(&entries), value.Decode(&entries)))
			check(f.t, value.Encode(entries))
		}
		f.settings[key] = value
	}
	text, err := yaml.Marshal(f.settings)
	check(f.t, err)
	check(f.t, os.WriteFile(filepath.Join(f.dir, "countersign.yaml"), text, 0o600))
	for _, name := range programName.FindAllString(example, -1) {
		check(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte("#!/bin/sh\n"), 0o700))
	}
}

// An example that is no part of a server's file fails too, since the check refuses a setting that it does not know.
func TestEveryYAMLExampleIsValid(t *testing.T) {
	t.Parallel()
	for path, page := range manualPages(t) {
		if path == "../docs/signed.md" { // signed_test.go runs its examples, which include an executor's file
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := newFollower(t, page)
			if path == "../README.md" { // its reader has no file yet
				clear(f.settings)
			}
			for _, block := range fence.FindAllStringSubmatch(page, -1) {
				switch language, text := block[1], block[2]; {
				case language == "yaml":
					t.Log("pasting\n" + text)
					f.paste(text)
					f.shell("countersign config check --strict")
				case language == "yml" || yamlSetting.MatchString(text):
					t.Errorf("this looks like YAML, but is not checked unless it is marked as yaml:\n%s", text)
				case language == "sh" && strings.HasPrefix(text, "countersign config "):
					f.shell("cp countersign.yaml old.yaml\n" + text)
				}
			}
		})
	}
}
