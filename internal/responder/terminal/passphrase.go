package terminal

import (
	"errors"
	"fmt"

	"github.com/countersign-bot/countersign/internal/responder/keyfile"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/verify"
)

// PassphraseVariable gives scripts a way to supply a key's passphrase, also as NAME_FILE.
const PassphraseVariable = "COUNTERSIGN_KEY_PASSPHRASE"

func (s Session) askPassphrase(question string) (secret.Value[string], error) {
	if secret.IsSet(PassphraseVariable) {
		passphrase, err := secret.PhraseFromEnv(PassphraseVariable)
		return passphrase, badInput(err)
	}
	passphrase, err := s.Ask(question)
	if errors.Is(err, errNoTerminal) {
		err = badInput(fmt.Errorf("%w; give the passphrase in %s or %[2]s_FILE", err, PassphraseVariable))
	}
	return passphrase, err
}

// NewKey makes a key under a passphrase, which a person must type twice.
func (s Session) NewKey() (keyfile.File, error) {
	passphrase, err := s.askPassphrase("Passphrase for the new key: ")
	if err != nil {
		return keyfile.File{}, err
	}
	file, err := keyfile.New(passphrase)
	if err != nil {
		return keyfile.File{}, badInput(fmt.Errorf("%w; for a key without one, use --no-passphrase", err))
	}
	again, err := s.askPassphrase("The same again: ")
	if err != nil {
		return keyfile.File{}, err
	}
	if again.Reveal() != passphrase.Reveal() {
		return keyfile.File{}, badInput(errors.New("the two passphrases differ; no key was saved"))
	}
	return file, nil
}

func (s Session) open(file keyfile.File) (verify.DeviceKey, error) {
	if !file.Protected() {
		return file.Open(secret.Value[string]{})
	}
	for try := 1; ; try++ {
		passphrase, err := s.askPassphrase("Passphrase of the key: ")
		if err != nil {
			return verify.DeviceKey{}, err
		}
		key, err := file.Open(passphrase)
		if err == nil || try == maxTries || secret.IsSet(PassphraseVariable) {
			return key, err
		}
		fmt.Fprintln(s.Out, "That passphrase does not open the key.")
	}
}

// SigningKey returns the device's key for a signers file, which only the private
// key gives. Unless it may ask for the passphrase, it returns "" for a file that stays shut.
func (s Session) SigningKey(file keyfile.File, mayAsk bool) (string, error) {
	if !mayAsk && !secret.IsSet(PassphraseVariable) {
		return file.SigningKey(), nil
	}
	switch key, err := s.open(file); {
	case err == nil:
		return key.SigningKey().String(), nil
	case mayAsk:
		return "", err
	}
	return "", nil
}
