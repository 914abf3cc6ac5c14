package config

import (
	"regexp"
	"strings"

	"github.com/countersign-bot/countersign/internal/secret"
)

var (
	// pastedSecret matches the secrets that announce themselves.
	pastedSecret = regexp.MustCompile(`\b(xox[abpers]-|xapp-|whsec_)[A-Za-z0-9+/=-]{6}|-----BEGIN [A-Z ]*PRIVATE KEY|` +
		`(?i:master.?key|signing.?secret)["']?\s*[:=]\s*["']?[0-9a-fA-F]{32}`)
	secretKey = regexp.MustCompile(`(?i)token|secret|password|master.?key`)
	ownSecret = regexp.MustCompile(`^(SLACK_.*|COUNTERSIGN_.*(MASTER_KEY|TOKEN|PASSPHRASE)|PGPASSWORD)$`)

	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	// randomText is a secret that happens to be a valid name, which messages would repeat.
	randomText = regexp.MustCompile(`[A-Za-z0-9]{28}`)
)

// refusePastedSecrets reads the raw text, since a comment leaks as well as a value.
func refusePastedSecrets(lines []string, found *problems) {
	for i, line := range lines {
		if pastedSecret.MatchString(line) {
			found.add(i+1, "this line holds a secret; replace that secret with a new one, and pass it in the environment")
		}
	}
}

// secretOf names the secret that a variable would give away. Windows ignores
// the letter case of variables.
func secretOf(variable string) string {
	return strings.TrimSuffix(strings.ToUpper(variable), "_FILE")
}

// variable reads the name of an environment variable that a step may use.
func (v value) variable() string {
	name := v.matching(variableName, "the name of an environment variable, without $ or a value")
	switch {
	case randomText.MatchString(name):
		v.refuse("looks like a secret; put it in an environment variable, and name that variable here")
	case ownSecret.MatchString(secretOf(name)):
		v.refuse("names one of Countersign's own secrets; give the step a credential of its own, under another name, which env can rename, as in PGPASSWORD: {from: APP_PGPASSWORD}")
	default:
		return name
	}
	return ""
}

// variables remembers how steps use the environment, for a rule that spans operations.
type variables struct {
	passed  []entry // by the variable's name
	signing map[string]bool
}

func newVariables() *variables {
	return &variables{signing: map[string]bool{secret.WebhookVar: true}}
}

// pass reads the name of a variable whose value a command gets.
func (vars *variables) pass(v value) string {
	name := v.variable()
	if name != "" {
		vars.passed = append(vars.passed, entry{name, v})
	}
	return name
}

func (vars *variables) readSecret(v value) string {
	if v.absent() {
		return secret.WebhookVar
	}
	name := v.variable()
	if name != strings.ToUpper(name) || strings.HasSuffix(name, "_FILE") {
		v.refuse("must be the name of an environment variable, in capitals and without _FILE; the secret itself goes in the environment")
	}
	vars.signing[secretOf(name)] = true
	return name
}

func (vars *variables) refuseSharedSecrets() {
	for _, item := range vars.passed {
		if vars.signing[secretOf(item.key)] {
			item.refuse("names a webhook's signing secret, with which the command could forge approved requests; remove it")
		}
	}
}
