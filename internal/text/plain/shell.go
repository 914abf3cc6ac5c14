package plain

import (
	"regexp"
	"slices"
	"strings"
)

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWords joins words with spaces, and quotes those that a POSIX shell would split or expand.
func ShellWords(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !bareWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
