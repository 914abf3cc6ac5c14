package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/store"
	"github.com/countersign-bot/countersign/internal/text/phrase"
)

const (
	databaseTimeout = 30 * time.Second
	// overdue is well past a working server's pauses between tries.
	overdue = 5 * time.Minute
)

// A snapshot is what the checks need of the database. A new one's is empty.
type snapshot struct {
	gate.Records
	site     gate.Installation
	backlog  outbox.Backlog
	outdated bool
}

// checkDatabase returns nil if the database cannot be read.
func (e *examination) checkDatabase(ctx context.Context) *snapshot {
	s, err := read(ctx, e.cfg)
	switch {
	case err != nil:
		fix := "check 'database' in the configuration, and that the server's user can write to the file and its folder"
		if store.IsPostgres(e.cfg.Database) {
			fix = "check 'database' in the configuration, PGPASSWORD or PGPASSFILE, and that PostgreSQL is up"
		}
		if errors.Is(err, store.ErrNewer) {
			fix = "run the version that last used it, or restore a backup from before the upgrade"
		}
		e.fail(Database, oneLine(err), fix)
		e.checkMasterKey("")
		e.skip("the database", Freeze, Outbox, Requests, Tokens)
		return nil
	case s.site.AuditKey == "":
		e.warn(Database, "the database has never been used", "if this installation is new, 'countersign admin enroll' sets it up; if not, check 'database' in the configuration")
	case s.site.Retired:
		e.fail(Database, "a move has retired this database, or a move into it did not finish",
			"name the database that it moved to in 'database', or run 'countersign admin move' again from the SQLite file")
	case !s.site.Lost.IsZero():
		e.fail(Database, "a server found at "+s.site.Lost.Format(time.RFC3339)+" that the database had lost commits, so nothing starts",
			"repeat the lost stops, which the channel and 'countersign audit list --person server' show, then run 'countersign admin void'")
	case s.site.Backup:
		e.warn(Database, "the database is a backup, whose unfinished requests are voided when it is first used", "unless you are restoring it, check 'database' in the configuration")
	case s.outdated:
		e.warn(Database, "the database has an older schema", "take a backup with the older version; this version's server migrates it as it starts")
	default:
		e.ok(Database, "it opens, and has this version's schema")
	}
	e.checkMasterKey(s.site.AuditKey)
	e.checkState(s)
	e.checkTokens(s.Tokens)
	return s
}

func read(ctx context.Context, cfg *config.Config) (*snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	s, database := &snapshot{Records: gate.Records{Config: cfg}}, cfg.Database
	db, err := store.OpenReadOnly(ctx, database)
	switch {
	case errors.Is(err, store.ErrEmpty):
		return s, nil
	case errors.Is(err, fs.ErrNotExist) && !store.IsPostgres(database):
		if _, err := os.Stat(filepath.Dir(database)); err != nil {
			return nil, fmt.Errorf("the database's folder cannot be used: %w", err)
		}
		return s, nil
	case err != nil:
		return nil, err
	}
	defer db.Close()
	if s.outdated, err = db.Outdated(ctx); err != nil {
		return nil, err
	}
	return s, db.View(ctx, func(r gate.Reader) error {
		var errs [3]error
		s.site, errs[0] = r.Installation()
		s.Records, errs[1] = gate.ReadRecords(r, cfg, time.Now())
		if !s.outdated {
			s.backlog, errs[2] = r.Backlog(time.Now())
		}
		return errors.Join(errs[:]...)
	})
}

// checkMasterKey compares the environment's master key with the database's public audit
// key, which is "" if there is no database to compare with.
func (e *examination) checkMasterKey(auditKey string) {
	var signer *audit.Signer
	master, err := secret.MasterKeyFromEnv()
	if err == nil {
		signer, err = audit.NewSigner(master)
	}
	switch {
	case err != nil:
		e.fail(MasterKey, err.Error(), "point "+secret.MasterKeyVar+"_FILE at the master.key that 'countersign init' wrote")
	case auditKey == "":
		e.ok(MasterKey, "it is well formed; there was no database to compare it with")
	case auditKey != signer.PublicKey():
		e.fail(MasterKey, "the database belongs to another master key", "use that key; if it is lost or leaked, run 'countersign admin rekey'")
	default:
		e.ok(MasterKey, "it is the database's")
	}
}

func (e *examination) checkState(s *snapshot) {
	if freeze := s.site.Freeze; freeze != nil {
		e.warn(Freeze, fmt.Sprintf("%s froze all new runs at %s", freeze.By, freeze.Since.UTC().Format(time.RFC3339)),
			"when it is safe, an admin types /countersign unfreeze, or runs 'countersign admin unfreeze'")
	}
	e.otherwise(Freeze, "there is none")

	if s.outdated {
		e.skip("this version's schema", Outbox)
	}
	waiting := phrase.Count(s.backlog.Messages, "message", "messages") + " to send"
	if s.backlog.Oldest > overdue {
		e.warn(Outbox, fmt.Sprintf("%s, and the oldest has waited for %v", waiting, s.backlog.Oldest.Round(time.Second)),
			"start the server; if it is running, its log says why it \"cannot send a message to Slack\"")
	}
	e.otherwise(Outbox, waiting)

	late := 0
	for _, r := range s.Live {
		if r.Glass.Overdue(time.Now()) {
			e.warn(Requests, fmt.Sprintf("glass was broken for %s (%s), and its review is overdue", r.ID, r.Operation),
				"a member of "+string(r.Glass.Reviewers)+" accepts or flags it, in Home")
		}
		if r.NeedsSettling() {
			e.warn(Requests, fmt.Sprintf("the run or the revert of %s (%s) has no certain outcome", r.ID, r.Operation),
				"an admin finds out what happened, and types /countersign settle "+string(r.ID))
		} else if time.Since(r.Due()) > overdue {
			late++
		}
	}
	if late > 0 {
		e.warn(Requests, "a start, an expiry or a revert is overdue for "+phrase.Count(late, "request", "requests"), "start the server; if it is running, read its log")
	}
	e.otherwise(Requests, "none is overdue or needs settling")
}
