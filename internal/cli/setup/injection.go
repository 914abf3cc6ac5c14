package setup

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/placeholder"
)

// codeOptions are the programs that may run an argument as code, each with the
// option that announces it, or nil if any argument may be. Loading refuses
// shells and the like outright; with these, a narrow rule makes a value safe.
var codeOptions = map[string]*regexp.Regexp{
	"ssh": nil, "sudo": nil, "doas": nil, "env": nil, "sqlite3": nil, "duckdb": nil,
	"psql":              regexp.MustCompile(`^(-[a-zA-Z]*c|--command)`),
	"mysql":             regexp.MustCompile(`^(-[a-zA-Z]*e|--execute)`),
	"mariadb":           regexp.MustCompile(`^(-[a-zA-Z]*e|--execute)`),
	"cqlsh":             regexp.MustCompile(`^(-e|--execute)`),
	"sqlcmd":            regexp.MustCompile(`^-[qQ]`),
	"clickhouse-client": regexp.MustCompile(`^(-q|--query)`),
	"mongo":             regexp.MustCompile(`^--eval`),
	"mongosh":           regexp.MustCompile(`^--eval`),
}

// interpreterOf names a program of the command that could run the parameter as code.
func interpreterOf(command []string, param string) string {
	for start, path := range command {
		program := programName(path)
		option, known := codeOptions[program]
		if !known || (program == "env" && start > 0) { // a mere word, as in "kubectl set env"
			continue
		}
		for i := start + 1; i < len(command); i++ {
			before := command[i-1]
			isCode := option == nil || option.MatchString(command[i]) || (before != "" && option.FindString(before) == before)
			if isCode && placeholder.Uses(command[i:i+1], param) {
				return program
			}
		}
	}
	return ""
}

func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:]), ".exe")
}

var scriptReader = regexp.MustCompile(`^((ba|da|z)?sh|python[0-9.]*|perl|ruby|node|php)$`)

// runsInput reports whether a command's program takes its standard input for code: a database's
// client does, and so does an interpreter that is given no script.
func runsInput(command []string) bool {
	program := programName(command[0])
	_, client := codeOptions[program]
	script := slices.ContainsFunc(command[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	return (client && !slices.Contains([]string{"sudo", "doas", "env"}, program)) || (scriptReader.MatchString(program) && !script)
}

// syntaxMarks can end a string or a word, or start a command.
const syntaxMarks = " '\"`;|&$"

func admitsSyntax(p config.Param) bool {
	if p.Kind == config.AddressParam {
		return true // the part before the @ may hold most of the marks
	}
	if p.Kind != config.PatternParam {
		return strings.ContainsAny(strings.Join(p.Choices, ""), syntaxMarks)
	}
	re, err := syntax.Parse(p.Pattern, syntax.Perl)
	return err != nil || matchesSyntax(re)
}

func matchesSyntax(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return true
	case syntax.OpLiteral:
		return strings.ContainsAny(string(re.Rune), syntaxMarks)
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if strings.ContainsFunc(syntaxMarks, func(r rune) bool { return bounds[0] <= r && r <= bounds[1] }) {
				return true
			}
		}
		return false
	default:
		return slices.ContainsFunc(re.Sub, matchesSyntax)
	}
}
