package tests

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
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

// fence matches a code block, and captures its language and its text.
var fence = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages := manualPages(t)
	link := regexp.MustCompile(`(?:\]\(|src=")([^:#)"]*)(?:#([^)]*))?[)"]`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	links := 0
	for from, page := range pages {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
			links++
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
	if links == 0 {
		t.Error("it has no link")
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
