package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var lineBreak = regexp.MustCompile(`\r\n|\r|\n`)

// readRoot returns a file's one YAML document, which is absent after a complaint.
// It takes the document's size from the budget, which all of a configuration's files share.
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

// fits reports whether n, with its aliases expanded, is within the budget, and takes
// its size from that. The depth limit also ends an anchor that contains itself.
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
