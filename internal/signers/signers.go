// Package signers reads a signers file, and checks devices' signatures against it.
// docs/protocol.md defines the formats.
package signers

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/textfile"
	"github.com/countersign-bot/countersign/verify"
)

const (
	namespace   = "countersign"
	maxFileSize = 4 << 20
)

var b64 = base64.RawURLEncoding.Strict()

// Signed is a payload and its signature, each in base64, as the log and webhooks carry them.
type Signed struct {
	Payload   string `json:"payload,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// Encode returns a checked signature as it is passed on.
func Encode(s verify.Signature) Signed {
	return Signed{b64.EncodeToString(s.Payload), b64.EncodeToString(s.SSHSIG)}
}

// Line returns the line of a signers file that lists a person's key, "ssh-ed25519 AAAA…".
func Line(user config.UserID, key string) string {
	return fmt.Sprintf("%s namespaces=%q %s", user, namespace, key)
}

// A File says whose each key is. It is indexed by the key's wire form.
type File map[string]signer

// Read parses a signers file. It takes only a subset of OpenSSH's allowed_signers
// format, so that no file allows more here than it does to ssh-keygen.
func Read(r io.Reader) (File, error) {
	text, err := textfile.Read(r, maxFileSize)
	if err != nil {
		return nil, err
	}
	f := File{}
	lineBreak := "\n"
	if !bytes.ContainsRune(text, '\n') {
		lineBreak = "\r"
	}
	for i, line := range strings.Split(string(text), lineBreak) {
		if line = strings.TrimSpace(line); control.MatchString(line) {
			return nil, fmt.Errorf("line %d has a control character, which could hide a key from a reviewer", i+1)
		} else if line == "" || line[0] == '#' {
			continue
		}
		key, s, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		if first, repeated := f[key]; repeated {
			return nil, fmt.Errorf("line %d repeats the key of line %d; a key has one line, and one person", i+1, first.line)
		}
		s.line = i + 1
		f[key] = s
	}
	if len(f) == 0 {
		return nil, errors.New("it lists no key; 'countersign admin signers' prints a draft")
	}
	return f, nil
}

var control = regexp.MustCompile(`[^\t\P{Cc}]`)

// Lists reports whether the file has a key of the person's, even a retired one.
func (f File) Lists(user config.UserID) bool {
	for _, s := range f {
		if s.user == user {
			return true
		}
	}
	return false
}

// Warnings names the lines that do not void the file, but may not do what their author meant.
func (f File) Warnings() (all []string) {
	for _, s := range slices.SortedFunc(maps.Values(f), func(a, b signer) int { return a.line - b.line }) {
		for _, warning := range s.warnings {
			all = append(all, s.about(warning))
		}
		if s.void != "" {
			all = append(all, s.about(s.void))
		}
	}
	return all
}

func (s *signer) about(fault string) string {
	return fmt.Sprintf("line %d of the signers file %s", s.line, fault)
}

// Check returns the payload if a key that was its user's at the given time has
// signed it, and a responder would accept it, expiry aside.
func (f File) Check(signed Signed, at time.Time) (verify.Payload, error) {
	raw, badPayload := b64.DecodeString(signed.Payload)
	blob, badBlob := b64.DecodeString(signed.Signature)
	signature, err := sshsig.ParseSignature(blob)
	if errors.Join(badPayload, badBlob, err) != nil {
		return verify.Payload{}, errors.New("the payload or its signature is damaged")
	}
	if signature.Namespace != namespace || sshsig.Verify(bytes.NewReader(raw), signature, signature.PublicKey, sshsig.HashSHA512, namespace) != nil {
		return verify.Payload{}, errors.New("the signature is not of its payload, in the namespace " + namespace)
	}
	// Encoded afresh, so that what is parsed is what was signed.
	challenge, err := verify.ParseChallenge("cs1." + b64.EncodeToString(raw))
	if err != nil {
		return verify.Payload{}, err
	}
	p, err := challenge.Payload()
	switch s, listed := f[string(signature.PublicKey.Marshal())]; {
	case err != nil:
		return verify.Payload{}, err
	case listed && s.void != "":
		return verify.Payload{}, errors.New(s.about(s.void))
	case !listed || s.elsewhere() || string(s.user) != p.User:
		return verify.Payload{}, fmt.Errorf("the signers file does not list the key for %+q", p.User)
	case !s.validBefore.IsZero() && at.After(s.validBefore):
		return verify.Payload{}, fmt.Errorf("the key of %s was retired at %s", s.user, s.validBefore.UTC().Format(time.RFC3339))
	}
	return p, nil
}

// Load is [Read] on the named file.
func Load(path string) (f File, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		f, err = Read(file)
	}
	if err != nil {
		return nil, fmt.Errorf("the signers file %s: %w", filepath.Base(path), textfile.Cause(err))
	}
	return f, nil
}
