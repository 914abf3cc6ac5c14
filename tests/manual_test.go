package tests

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// manualSection returns a page of the manual from a heading to the next, or all of it for "".
func manualSection(t testing.TB, page, heading string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "docs", page))
	if check(t, err); heading == "" {
		return string(text)
	}
	_, section, found := strings.Cut(string(text), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("%s has no section %q", page, heading)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	return section
}

func codeBlocks(text, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// follow runs one block of a section of the runbook in a shell, with its
// placeholders filled in. Every line must succeed.
func (s *site) follow(heading string, block int, placeholders ...string) printed {
	s.t.Helper()
	return s.followPage("recovery.md", heading, block, placeholders...)
}

func (s *site) followPage(page, heading string, block int, placeholders ...string) printed {
	s.t.Helper()
	script := strings.NewReplacer(placeholders...).Replace(codeBlocks(manualSection(s.t, page, heading), "sh")[block])
	out, err := s.shell(script)
	if err != nil {
		s.t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return out
}

// shell runs a script in the site's folder and environment, with countersign on its PATH.
func (s *site) shell(script string) (printed, error) {
	shell := exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = s.dir, s.command().Env
	shell.Env = append(shell.Env, "PATH="+filepath.Dir(s.program)+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := shell.CombinedOutput()
	return printed(out), err
}

// manualPages returns the text of the README and of each page in docs, by its path from here.
func manualPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../docs/*.md")
	check(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		text, err := os.ReadFile(path)
		check(t, err)
		pages[filepath.ToSlash(path)] = string(text)
	}
	return pages
}

var (
	fence       = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")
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

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages := manualPages(t)
	link := regexp.MustCompile(`(?:\]\(|src=")([^:#)"]*)(?:#([^)]*))?[)"]`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for from, page := range pages {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
			to, anchor := path.Join(path.Dir(from), cmp.Or(match[1], path.Base(from))), match[2]
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}
			if _, err := os.Stat(to); err != nil {
				t.Errorf("%s: %v", from, err)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[to], -1), isAnchor) {
				t.Errorf("%s: %s has no heading #%s", from, to, anchor)
			}
		}
	}
}

func TestTheArchitectureNamesRealFiles(t *testing.T) {
	names := regexp.MustCompile("`([a-z_/]+\\.go|(?:internal|cmd)/[a-z/]+)`").FindAllStringSubmatch(manualSection(t, "architecture.md", ""), -1)
	if len(names) == 0 {
		t.Error("it names no file")
	}
	for _, name := range names {
		_, atTop := os.Stat("../" + name[1])
		if _, inInternal := os.Stat("../internal/" + name[1]); atTop != nil && inInternal != nil {
			t.Errorf("there is no %s", name[1])
		}
	}
}

func TestTheThreatModelNamesRealTests(t *testing.T) {
	var sources strings.Builder
	check(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		sources.Write(source)
		return err
	}))
	names := regexp.MustCompile(`\bTest[A-Z]\w+`).FindAllString(manualSection(t, "threat-model.md", ""), -1)
	if len(names) == 0 {
		t.Error("it names no test")
	}
	for _, name := range names {
		if !strings.Contains(sources.String(), "\nfunc "+name+"(") {
			t.Errorf("there is no %s", name)
		}
	}
}

func TestOperationsPageExampleTakesItsCommand(t *testing.T) {
	page := manualSection(t, "operations.md", "Show what will be affected")
	s := servedSite(t, siteOptions{operations: strings.TrimPrefix(codeBlocks(page, "yaml")[0], "operations:\n")})
	typed := regexp.MustCompile(`(?m)^/countersign (.*)$`).FindStringSubmatch(page)[1]
	s.bystander.sees(s.requester.ask(typed), "(3) 4521, 4522, 4523")
}
