package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// A rekeyPlan gives a database to a new master key, without losing that key
// and without signing for a forged log.
type rekeyPlan struct {
	// Gate names the database, and holds the new master key unless KeyFile is set.
	Gate   gate.Options
	OSUser string
	// KeyFile, if set, is created with a new random key. It is on disk before
	// the database changes, and is never removed afterwards.
	KeyFile string
	// Old is what the log must verify under. Without a Key, the one that the
	// database names is used.
	Old audit.Options
	// Warn hears of what could not be checked, before the new key signs for it.
	Warn func(string)
}

// Run rekeys, and returns the old public key and the new one.
func (p rekeyPlan) Run(ctx context.Context) (oldKey, newKey string, err error) {
	if p.KeyFile != "" {
		var key [32]byte
		rand.Read(key[:])
		p.Gate.MasterKey = secret.New(key)
	}
	signer, err := audit.NewSigner(p.Gate.MasterKey)
	if err != nil {
		return "", "", err
	}
	newKey, saved := signer.PublicKey(), false
	err = gate.Rekey(ctx, p.Gate, p.OSUser, func(log audit.Reader, stored string) error {
		oldKey = stored
		if err := p.check(log, stored, newKey); err != nil || p.KeyFile == "" {
			return err
		}
		err := saveMasterKey(p.KeyFile, p.Gate.MasterKey)
		saved = err == nil
		return err
	})
	if err != nil && saved {
		err = fmt.Errorf("%w\nthe database may or may not belong to the new key, so keep %s; point %s_FILE at it and run 'countersign admin rekey' to finish",
			err, p.KeyFile, secret.MasterKeyVar)
	}
	return oldKey, newKey, err
}

func (p rekeyPlan) check(log audit.Reader, stored, newKey string) error {
	trust := p.Old
	if trust.Key = cmp.Or(trust.Key, stored); trust.Key != stored {
		return fmt.Errorf("the database does not name the old key in --public-key or else %s, so nothing was changed: "+
			"that is the wrong key, or the database was tampered with", secret.MasterKeyVar)
	}
	report, err := audit.Verify(log, trust)
	if err != nil {
		return fmt.Errorf("%w\nnothing was changed, since the new key would sign for this log", err)
	}
	if slices.Contains(report.EarlierKeys, newKey) {
		return errors.New("this master key was replaced before and cannot come back; make a new one with --generate FILE")
	}
	// A checkpoint by an earlier key says nothing about a change of key after it.
	if p.Old.Key == "" && !slices.ContainsFunc(trust.Kept, func(c audit.Checkpoint) bool { return c.SignedBy(stored) }) {
		p.Warn("only the database says that the old public key was " + stored + "; compare that with your own record, since a forged log would name a forged key")
	}
	if report.Unsigned != nil {
		p.Warn(fmt.Sprintf("the new key signs for %s, which the old key never signed; read that part with 'countersign audit list'", report.Unsigned))
	}
	return nil
}

// saveMasterKey writes a key so that it survives a crash.
func saveMasterKey(path string, master secret.MasterKey) error {
	key := master.Reveal()
	err := textfile.Create(path, append(hex.AppendEncode(nil, key[:]), '\n'), 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, so nothing was changed; name a new file", path)
	} else if err != nil {
		return fmt.Errorf("cannot save the new key, so nothing was changed: %w", err)
	}
	textfile.SyncName(path)
	return nil
}
