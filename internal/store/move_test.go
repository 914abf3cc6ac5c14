package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

func TestMove(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	for name, test := range map[string]func(*testing.T, *site, *pgtest.Server){
		"carries everything": moveCarriesEverything, "refusals": moveRefusals, "faults in the copy": faultsInTheCopy,
		"cut short before retiring": cutShortBeforeRetiring, "cut short after retiring": cutShortAfterRetiring,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t), server)
		})
	}
}

func (s *site) handover(ctx context.Context, transfer func(context.Context) error) error {
	g, err := openGate(ctx, s.store)
	if err != nil {
		return err
	}
	return g.Host("test").Move(ctx, transfer)
}

func (s *site) move(t *testing.T, url string) error {
	return errorOf(s.store.Move(t.Context(), url, s.handover))
}

// usable says which of the databases a server would start on, with the
// installation's state. It passes over Open, which a server may be past.
func usable(t *testing.T, databases ...string) (found []string) {
	for _, database := range databases {
		s := must(connect(t.Context(), database, readWrite))
		if must(read(t, s).LogSize()) > 0 && errorOf(openGate(t.Context(), s)) == nil {
			found = append(found, database)
		}
		check(t, s.Close())
	}
	return found
}

func rowsOf(t *testing.T, s *Store, name table) []string {
	return must(all(s.engine.reader(t.Context()), func(row row) (string, error) {
		rows := row.(*sql.Rows)
		cells := make([]sql.NullString, len(must(rows.Columns())))
		var into []any
		for i := range cells {
			into = append(into, &cells[i])
		}
		err := rows.Scan(into...)
		return fmt.Sprint(cells), err
	}, `SELECT * FROM `+string(name)+` ORDER BY 1`))
}

func moveCarriesEverything(t *testing.T, s *site, server *pgtest.Server) {
	ctx, url := t.Context(), server.Database(t)
	update(t, s.store, func(tx gate.Tx) (err error) {
		for i := range 2 * maxQueued { // the first is empty
			err = errors.Join(err, tx.SaveOutput(request.ID(fmt.Sprint(i)), gate.Output{Text: make([]byte, i)}))
		}
		return errors.Join(err, tx.SavePosition(outbox.Position{Message: outbox.Message{Kind: outbox.Card, Request: s.pending}, In: "C1", TS: "1.2"}))
	})
	tree, err := s.store.Move(ctx, url, s.handover)
	check(t, err)
	moved := openStore(t, url)
	equal(t, "tree", verifiedLog(t, moved), tree)
	equal(t, "usable", usable(t, s.path, url), []string{url})

	for _, name := range must(sqliteTables(s.store.engine.reader(ctx))) {
		want := rowsOf(t, s.store, name)
		if len(want) == 0 || (name != "singletons" && !reflect.DeepEqual(rowsOf(t, moved, name), want)) {
			t.Errorf("%s, of %d rows, is untested or differs", name, len(want))
		}
	}
	site := must(read(t, s.store).Installation())
	site.Retired = false
	equal(t, "installation", must(read(t, moved).Installation()), site)

	// The work goes on there, and a server left running here can do none of it.
	g := must(openGate(ctx, moved))
	wantError(t, s.claim(ctx, s.gate), "has moved")
	check(t, s.claim(ctx, g))
	equal(t, "approved", approve(t, g, s.pending).State, request.Scheduled)
	grown := verifiedLog(t, moved)

	check(t, s.move(t, url))
	equal(t, "log after moving again", verifiedLog(t, moved), grown)
	wantError(t, s.move(t, server.Database(t)), "some other database")
	wantError(t, errorOf(moved.Move(ctx, url, nil)), "on PostgreSQL already")
	wantError(t, moved.Backup(ctx, sqlitePath(t), nil), "pg_dump", "admin void")
}

func moveRefusals(t *testing.T, s *site, server *pgtest.Server) {
	before, taken := verifiedSize(t, s.store), server.Database(t)
	must(openGate(t.Context(), openStore(t, taken)))
	wantError(t, s.move(t, taken), "not empty", "nothing was moved")
	wantError(t, s.move(t, sqlitePath(t)), "must be a URL")
	wantError(t, s.move(t, "postgres://countersign@"+server.Addr()+"/missing"), "does not exist", "nothing was moved")
	equal(t, "entries", verifiedSize(t, s.store), before)
	equal(t, "the other installation's entries", verifiedSize(t, openStore(t, taken)), 1)

	url := server.Database(t)
	check(t, s.claim(t.Context(), s.gate))
	wantError(t, s.move(t, url), "is running", "nothing was moved")
	equal(t, "usable", usable(t, s.path, url), []string{s.path})
}

func faultsInTheCopy(t *testing.T, s *site, server *pgtest.Server) {
	url := server.Database(t)
	target, db := openStore(t, url), raw(t, url)
	for want, fault := range map[string]string{
		"no space":          `RAISE disk_full USING MESSAGE = 'no space'`,
		"rows arrived":      `IF NEW.idx = 2 THEN RETURN NULL; END IF`,
		"another tree hash": `IF NEW.idx = 2 THEN NEW.entry = NEW.entry || ' '; END IF`,
	} {
		must(db.Exec(`CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + fault + `; RETURN NEW; END $$;
			CREATE TRIGGER fault BEFORE INSERT ON audit_entries FOR EACH ROW EXECUTE FUNCTION fault()`))
		wantError(t, s.move(t, url), want, "nothing was moved")
		equal(t, "usable", usable(t, s.path, url), []string{s.path})
		equal(t, "checkpoints left behind", collect(read(t, target).Checkpoints()), nil)
		must(db.Exec(`DROP FUNCTION fault CASCADE`))
	}
	check(t, s.move(t, url))
}

var errCut = errors.New("cut short")

// leaveCopy stops a move once PostgreSQL has committed, and before SQLite has.
func (s *site) leaveCopy(t *testing.T, url string) {
	_, err := s.store.Move(t.Context(), url, func(ctx context.Context, transfer func(context.Context) error) error {
		return s.handover(ctx, func(ctx context.Context) error { return errors.Join(transfer(ctx), errCut) })
	})
	wantError(t, err, errCut.Error(), "run 'countersign admin move' again")
}

func cutShortBeforeRetiring(t *testing.T, s *site, server *pgtest.Server) {
	url, abandoned := server.Database(t), server.Database(t)
	s.leaveCopy(t, abandoned)
	s.leaveCopy(t, url)
	equal(t, "usable", usable(t, s.path, url, abandoned), []string{s.path})
	wantError(t, errorOf(Open(t.Context(), url)), "did not finish", "admin move")
	wantError(t, newSite(t).move(t, url), "not empty")

	later := s.deploy(t)
	check(t, s.move(t, url))
	equal(t, "a request made between the attempts", must(read(t, openStore(t, url)).Request(later)).State, request.Pending)
	wantError(t, s.move(t, abandoned), "some other database")
	equal(t, "usable", usable(t, s.path, url, abandoned), []string{url})
}

func cutShortAfterRetiring(t *testing.T, s *site, server *pgtest.Server) {
	url := server.Database(t)
	_, err := s.store.Move(t.Context(), url, func(ctx context.Context, transfer func(context.Context) error) error {
		return errors.Join(s.handover(ctx, transfer), errCut)
	})
	wantError(t, err, "half done", "run 'countersign admin move' again")
	equal(t, "usable", usable(t, s.path, url), nil)
	check(t, s.move(t, url))
	equal(t, "usable", usable(t, s.path, url), []string{url})
	verifiedLog(t, openStore(t, url))
}
