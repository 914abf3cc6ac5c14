package secret

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

const maxFileSize = 64 << 10

// WebhookVar holds the signing secret of an executor, and of a webhook that names no other.
const WebhookVar = "COUNTERSIGN_WEBHOOK_SECRET"

// ErrQuoted continues a sentence that starts with a variable's name.
var ErrQuoted = errors.New("has quotes around it, which are taken for part of it; remove them where it is set")

var quoted = regexp.MustCompile(`(?s)^\s*["'“”‘’].*["'“”‘’]\s*$`)

// checkQuotes names a variable whose text has quotes around it, which some
// readers of env files, such as Docker's, take for part of the value.
func checkQuotes(name, text string) error {
	if quoted.MatchString(text) {
		return fmt.Errorf("%s %w", name, ErrQuoted)
	}
	return nil
}

// IsSet reports whether the variable name, or name_FILE, has a value.
func IsSet(name string) bool { return os.Getenv(name) != "" || os.Getenv(name+"_FILE") != "" }

// FromEnv reads the variable name, or the file that name_FILE points to. It is
// for keys, tokens and addresses, none of which can be in quotes.
func FromEnv(name string) (Value[string], error) {
	text, err := PhraseFromEnv(name)
	if err == nil {
		err = checkQuotes(name, text.Reveal())
	}
	if err != nil {
		return Value[string]{}, err
	}
	return text, nil
}

// PhraseFromEnv is [FromEnv] for a passphrase, of which quotes may be part.
func PhraseFromEnv(name string) (Value[string], error) {
	text, path := os.Getenv(name), os.Getenv(name+"_FILE")
	if text != "" && path != "" {
		return Value[string]{}, fmt.Errorf("both %s and %[1]s_FILE are set; unset one", name)
	}
	if path != "" {
		data, err := textfile.ReadFile(path, maxFileSize)
		if err != nil {
			// The path is left out: people paste the secret itself there.
			return Value[string]{}, cmp.Or(checkQuotes(name+"_FILE", path), fmt.Errorf("%s_FILE does not name a readable text file: %w", name, textfile.Cause(err)))
		}
		text = string(data)
	}
	if text = strings.TrimSpace(text); text != "" {
		return New(text), nil
	}
	if path != "" {
		return Value[string]{}, fmt.Errorf("the file named by %s_FILE is empty", name)
	}
	return Value[string]{}, fmt.Errorf("%s is not set; set it, or point %[1]s_FILE at a file that holds it", name)
}
