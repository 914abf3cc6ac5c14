package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

const (
	maxFileSize = 1 << 20
	// maxExpandedSize bounds the work that anchors can multiply all the files into.
	maxExpandedSize = 4 << 20
)

// Load reads and validates the file at path, and those that it includes. See [Parse].
func Load(path string) (*Config, error) {
	return withAdvice(LoadCopy(path, filepath.Dir(path)))
}

func withAdvice(c *Config, err error) (*Config, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; name the configuration with --config, or write one with 'countersign init'", err)
	}
	return c, err
}

// LoadCopy is [Load] for a copy of a configuration that belongs in dir. The files
// that it includes are those beside the copy, and its other paths start from dir.
func LoadCopy(path, dir string) (*Config, error) { return load(path, dir, readConfig) }

// LoadAny is [LoadCopy] for a tool that takes an executor's file too. See [Config.Executor].
func LoadAny(path, dir string) (*Config, error) { return withAdvice(load(path, dir, readAny)) }

// ParseAny is to [Parse] as [LoadAny] is to [LoadCopy].
func ParseAny(name string, data []byte, dir string) (*Config, error) {
	return parse(name, data, dir, dir, readAny)
}

// A reader reads one kind of main file, with the files that it includes.
type reader func(root value, files included, dir string) *Config

// readAny knows an executor's file by its signers, which it needs and a server's cannot have.
func readAny(root value, files included, dir string) *Config {
	if root.setting("signers").absent() {
		return readConfig(root, files, dir)
	}
	return readExecutor(root, files, dir)
}

func load(path, dir string, read reader) (*Config, error) {
	data, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(path, data, filepath.Dir(path), dir, read)
}

// Parse validates a configuration whose relative paths, also those of the files that
// it includes, start from dir. Its error lists every problem on a line of its own,
// as "name:line: what to do", and repeats no value that could be a secret.
func Parse(name string, data []byte, dir string) (*Config, error) {
	return parse(name, data, dir, dir, readConfig)
}

func parse(name string, data []byte, includeDir, dir string, read reader) (*Config, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d KiB", name, maxFileSize>>10)
	}
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	found, budget := newProblems(name), maxExpandedSize
	var c *Config
	if root := readRoot(data, found, &budget, "'countersign init' writes a file to start from"); !root.absent() {
		if files, ok := readIncluded(root, includeDir, &budget); ok {
			c = read(root, files, dir)
		}
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return c, nil
}

var lineBreak = regexp.MustCompile(`\r\n|\r|\n`)

// readRoot returns a file's one YAML document, which is absent after a complaint.
// It takes the document's size from the budget.
func readRoot(data []byte, found *problems, budget *int, adviceIfEmpty string) value {
	lines := lineBreak.Split(string(data), -1)
	refusePastedSecrets(lines, found)
	var root *yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := dec.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			found.add(explainSyntax(err, lines))
			return value{}
		}
		switch {
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root == nil:
			root = document.Content[0]
		default:
			found.add(document.Line, "a second YAML document starts here; remove the --- line")
			return value{}
		}
	}
	if root == nil {
		found.add(1, "the file has no settings; "+adviceIfEmpty)
		return value{}
	}
	if !fits(root, budget, 0) {
		found.add(root.Line, "the settings nest too deeply, or their anchors expand to more than 4 MiB; write them out")
		return value{}
	}
	return value{node: root, line: root.Line, problems: found}
}

// fits walks n with its aliases expanded. The depth limit also ends an anchor
// that contains itself.
func fits(n *yaml.Node, budget *int, depth int) bool {
	const maxDepth, nodeSize = 64, 4
	if *budget -= nodeSize + len(n.Value); *budget < 0 || depth > maxDepth {
		return false
	}
	if n.Alias != nil {
		return fits(n.Alias, budget, depth+1)
	}
	for _, child := range n.Content {
		if !fits(child, budget, depth+1) {
			return false
		}
	}
	return true
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// pasteDamage explains the lines for which YAML's own error is unclear.
var pasteDamage = []struct {
	line    *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^ *[\t\x{a0}]\s*[^\s#]`), "this line is indented with a tab or a no-break space; use ordinary spaces"},
	{regexp.MustCompile(`^ *[\w-]+:\x{a0}`), "a no-break space follows the colon; use an ordinary space"},
	{regexp.MustCompile("^```"), "this line is a Markdown code fence; remove it"},
	{regexp.MustCompile("^[^#'\"]*([-:] +|[\\[,] *)`"), "a value is in backticks, as text copied from Slack is; remove them"},
	{regexp.MustCompile(`^ *[\w-]+：`), "the colon is a full-width one; use an ordinary colon and a space"},
}

func explainSyntax(err error, lines []string) (line int, message string) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	line = max(line, 1)
	anchor := unknownAnchor.FindStringSubmatch(parts[2])
	for i, text := range lines {
		if anchor != nil && strings.Contains(text, "*"+anchor[1]) {
			return i + 1, "an alias has no anchor above it; define the &anchor first, or quote text that starts with *"
		}
		for _, damage := range pasteDamage {
			// The parser may notice only on the next line.
			if anchor == nil && i+2 >= line && damage.line.MatchString(text) {
				return i + 1, damage.message
			}
		}
	}
	return line, "not valid YAML, here or just below: " + parts[2] + "; check the indentation, and put text with punctuation in 'single quotes'"
}
