package config

import (
	"regexp"
	"slices"
	"strings"
)

// An interpreter is a program that runs one of its arguments as code. The list
// catches the common slips; it cannot know every such program.
type interpreter struct {
	program *regexp.Regexp
	inline  *regexp.Regexp // the option that announces a script
	valued  *regexp.Regexp // other options that take the next argument
	fix     string
}

const passSeparately = "pass it as an argument after the script, and read it there"

var interpreters = []interpreter{
	{
		program: regexp.MustCompile(`^((a|ba|da|k|mk|z|c|tc|fi|rba)?sh|su|runuser)$`),
		inline:  regexp.MustCompile(`^-[a-zA-Z]*c[a-zA-Z]*$|^--command(=|$)`),
		valued:  regexp.MustCompile(`^[-+][a-zA-Z]*[oO]$|^--(rcfile|init-file)$`),
		fix:     `pass it after the script, as in [sh, -c, 'program "$1"', sh, '{name}']`,
	},
	{
		program: regexp.MustCompile(`^(python|pypy)[0-9.]*$`),
		inline:  regexp.MustCompile(`^-[a-zA-Z]*[cm]$`),
		valued:  regexp.MustCompile(`^-[WX]$`),
		fix:     passSeparately,
	},
	{
		program: regexp.MustCompile(`^(perl|ruby|node|nodejs|bun|lua|osascript)[0-9.]*$`),
		inline:  regexp.MustCompile(`^-[a-zA-Z]*[eEp]$|^--(eval|print)(=|$)`),
		valued:  regexp.MustCompile(`^-[Ir]$|^--require$`),
		fix:     passSeparately,
	},
	{
		program: regexp.MustCompile(`^php[0-9.]*$`),
		inline:  regexp.MustCompile(`^-r$`),
		valued:  regexp.MustCompile(`^-[cd]$`),
		fix:     passSeparately,
	},
}

var (
	windowsShell  = regexp.MustCompile(`^(cmd|powershell|pwsh|.*\.(bat|cmd))$`)
	windowsInline = regexp.MustCompile(`(?i)^[-/](c|k|command)$`)
)

// placeholderInScript returns the index of an argument whose value would be
// run as code, with the fix, or -1. It looks past wrappers such as sudo and env.
func placeholderInScript(command []string, filled []bool) (index int, fix string) {
	const maxWrapperLength = 64
	for start := range min(len(command), maxWrapperLength) {
		// Further along, an interpreter's name may be a mere word, as in "kubectl drain node".
		count, fix := codeArguments(command[start], command[start+1:], start == 0)
		if i := slices.Index(filled[start+1:][:count], true); i >= 0 {
			return start + 1 + i, fix
		}
	}
	return -1, ""
}

func codeArguments(path string, args []string, isProgram bool) (count int, fix string) {
	program := strings.TrimSuffix(strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:]), ".exe")
	if windowsShell.MatchString(program) {
		return windowsCode(args, isProgram), "use a program or [pwsh, -File, script.ps1, '{name}'], which parse no value as a command"
	}
	for _, in := range interpreters {
		if in.program.MatchString(program) {
			return in.code(args, isProgram), in.fix
		}
	}
	return 0, ""
}

// code counts the leading arguments that say what the interpreter runs: its
// options, and the script or its file.
func (in interpreter) code(args []string, isProgram bool) int {
	inline, end := false, 0
	for end < len(args) {
		arg := args[end]
		end++
		inline = inline || in.inline.MatchString(arg)
		if in.valued.MatchString(arg) {
			end++
			continue
		}
		isOption := strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+")
		isFile := !inline && strings.ContainsAny(arg, "./")
		// A script may also follow an operand, as in "perl -e a -e b" and "su app -c b".
		scriptFollows := !isFile && end < len(args) && in.inline.MatchString(args[end])
		if !isOption && !scriptFollows {
			break
		}
	}
	if !inline && !isProgram {
		return 0
	}
	return min(end, len(args))
}

// windowsCode is [interpreter.code] for Windows' shells, which take the whole
// rest of the line as code unless PowerShell is given -File.
func windowsCode(args []string, isProgram bool) int {
	for i, arg := range args {
		if windowsInline.MatchString(arg) {
			return len(args)
		}
		if isProgram && strings.EqualFold(arg, "-File") {
			return min(i+2, len(args))
		}
	}
	if isProgram {
		return len(args)
	}
	return 0
}
