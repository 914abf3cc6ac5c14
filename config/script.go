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
	batchFile     = regexp.MustCompile(`\.(bat|cmd)$`)
	powerShell    = regexp.MustCompile(`^(powershell|pwsh)$`)
	windowsInline = regexp.MustCompile(`(?i)^[-/](c|k|command)$`)
)

// placeholderInScript returns the index of an argument whose value would be
// run as code, with the fix, or -1. It looks past wrappers such as sudo and env.
func placeholderInScript(command []string, filled []bool) (index int, fix string) {
	for start, arg := range command {
		program := strings.TrimSuffix(strings.ToLower(arg[strings.LastIndexAny(arg, `/\`)+1:]), ".exe")
		// An interpreter's name further along may be a mere word, as in "kubectl drain node".
		isProgram := start == 0
		args := command[start+1 : min(len(command), start+1+maxOptions)]
		code := 0
		switch {
		case isProgram && batchFile.MatchString(program), program == "cmd", powerShell.MatchString(program):
			code, fix = windowsCode(args, isProgram), "use a program or [pwsh, -File, script.ps1, '{name}'], which parse no value as a command"
			if code == len(args) && code > 0 {
				code = len(command) - start - 1
			}
		default:
			if i := slices.IndexFunc(interpreters, func(in interpreter) bool { return in.program.MatchString(program) }); i >= 0 {
				code, fix = interpreters[i].code(args, isProgram), interpreters[i].fix
			}
		}
		if i := slices.Index(filled[start+1:start+1+code], true); i >= 0 {
			return start + 1 + i, fix
		}
	}
	return -1, ""
}

// maxOptions is how far past an interpreter its script is looked for.
const maxOptions = 32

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
		// After an operand, only another script option goes on, as in "perl -e a -e b" and "su app -c b".
		isOption := strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+")
		if !isOption && (end == len(args) || !in.inline.MatchString(args[end]) || (!inline && strings.ContainsAny(arg, "./"))) {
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
