package store

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// reader implements [gate.Reader].
type reader struct{ querier }

// writer implements [gate.Tx].
type writer struct {
	reader
	memory
	exec func(query string, args ...any) error
}

func newWriter(s session) *writer {
	return &writer{reader: reader{s}, memory: emptyMemory(), exec: s.exec}
}

const (
	selectSingleton = `SELECT doc FROM singletons WHERE name = $1`
	upsertSingleton = `INSERT INTO singletons (doc, name) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET doc = excluded.doc`
)

func (r reader) Installation() (gate.Installation, error) {
	return one(r, scanDoc[gate.Installation], selectSingleton, "installation")
}

func (w *writer) Installation() (site gate.Installation, err error) {
	if w.installation == nil {
		return w.reader.Installation()
	}
	err = decode(w.installation, &site)
	return site, err
}

func (w *writer) SaveInstallation(site gate.Installation) error {
	w.installation = nil
	return save(w, site, upsertSingleton, "installation")
}

func (r reader) Configuration() ([]byte, error) {
	return one(r, scanDoc[[]byte], selectSingleton, "configuration")
}

func (w *writer) SaveConfiguration(encrypted []byte) error {
	return save(w, encrypted, upsertSingleton, "configuration")
}

func (r reader) Directory() ([]byte, error) {
	return one(r, scanDoc[[]byte], selectSingleton, "directory")
}

func (w *writer) SaveDirectory(encrypted []byte) error {
	return save(w, encrypted, upsertSingleton, "directory")
}

func (r reader) Inbox() (*inbox.Inbox, error) {
	return one(r, scanDoc[*inbox.Inbox], selectSingleton, "desk")
}

func (w *writer) SaveInbox(in *inbox.Inbox) error { return save(w, in, upsertSingleton, "desk") }

func (r reader) Person(id gate.UserID) (*gate.Person, error) {
	return one(r, scanDoc[*gate.Person], `SELECT doc FROM people WHERE id = $1`, string(id))
}

func (r reader) People() ([]*gate.Person, error) {
	return all(r, scanDoc[*gate.Person], `SELECT doc FROM people ORDER BY id`)
}

func (r reader) PeopleAmong(ids []gate.UserID) (people []*gate.Person, err error) {
	const size = 64 // Every query names so many, and is therefore compiled only once.
	for some := range slices.Chunk(ids, size) {
		args := make([]any, size)
		for i := range args {
			args[i] = key(some[i%len(some)])
		}
		found, err := all(r, scanDoc[*gate.Person], `SELECT doc FROM people WHERE id IN (`+placeholders(size)+`)`, args...)
		if err != nil {
			return nil, err
		}
		people = append(people, found...)
	}
	return people, nil
}

func (r reader) DuePeople(now time.Time) ([]*gate.Person, error) {
	return all(r, scanDoc[*gate.Person], `SELECT doc FROM people WHERE due_at <= $1`, nanos(now))
}

func (w *writer) SavePerson(p *gate.Person) error {
	return save(w, p, `INSERT INTO people (doc, id, due_at) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET doc = excluded.doc, due_at = excluded.due_at`, string(p.ID), dueColumn(p.Due()))
}

func (r reader) KeyOwner(key verify.Fingerprint) (gate.UserID, error) {
	return one(r, scanValue[gate.UserID], `SELECT person FROM device_keys WHERE fingerprint = $1`, string(key))
}

func (w *writer) ClaimKey(key verify.Fingerprint, owner gate.UserID) error {
	return w.exec(`INSERT INTO device_keys (fingerprint, person) VALUES ($1, $2)`, string(key), string(owner))
}

func (r reader) Token(hash string) (*gate.Token, error) {
	return one(r, scanDoc[*gate.Token], `SELECT doc FROM tokens WHERE hash = $1`, hash)
}

func (r reader) Tokens() ([]*gate.Token, error) {
	tokens, err := all(r, scanDoc[*gate.Token], `SELECT doc FROM tokens`)
	slices.SortFunc(tokens, func(a, b *gate.Token) int { return a.Created.Compare(b.Created) })
	return tokens, err
}

func (w *writer) SaveToken(t *gate.Token) error {
	return save(w, t, `INSERT INTO tokens (doc, hash) VALUES ($1, $2) ON CONFLICT (hash) DO UPDATE SET doc = excluded.doc`, t.Hash)
}

func scanRequest(row row) (*request.Request, error) {
	var doc []byte
	if err := row.Scan(&doc); err != nil {
		return nil, err
	}
	return request.Decode(doc)
}

func (r reader) Request(id request.ID) (*request.Request, error) {
	return one(r, scanRequest, `SELECT doc FROM requests WHERE id = $1`, string(id))
}

func (r reader) LiveRequests(requester gate.UserID) ([]*request.Request, error) {
	return r.liveRequests(`TRUE`, requester)
}

func (r reader) OpenRequests(requester gate.UserID) ([]*request.Request, error) {
	return r.liveRequests(`is_open <> 0`, requester)
}

func (r reader) liveRequests(condition string, requester gate.UserID) ([]*request.Request, error) {
	if requester == "" {
		return r.oldestFirst(condition)
	}
	return r.oldestFirst(condition+` AND requester = $1`, string(requester))
}

func (r reader) RequestsWithRevert(key request.Digest) ([]*request.Request, error) {
	return r.oldestFirst(`revert_key <> '' AND revert_key IN ($1, '?')`, string(key)) // the first condition selects the index
}

func (r reader) RequestsWithGrant() ([]*request.Request, error) {
	return r.oldestFirst(`(is_open = 0 OR revert_key = '?')`)
}

// oldestFirst sorts the live requests itself: ORDER BY would tempt the planner to walk a requester's whole history.
func (r reader) oldestFirst(condition string, args ...any) ([]*request.Request, error) {
	live, err := all(r, scanRequest, `SELECT doc FROM requests WHERE due_at IS NOT NULL AND `+condition, args...)
	slices.SortStableFunc(live, func(a, b *request.Request) int { return a.Created.Compare(b.Created) })
	return live, err
}

func (r reader) DueRequests(now time.Time) ([]request.ID, error) {
	return all(r, scanValue[request.ID], `SELECT id FROM requests WHERE due_at <= $1 ORDER BY due_at`, nanos(now))
}

func (w *writer) SaveRequest(r *request.Request) error {
	return save(w, r, `INSERT INTO requests (doc, id, requester, created_at, due_at, is_open, revert_key) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id) DO UPDATE SET doc = excluded.doc, due_at = excluded.due_at, is_open = excluded.is_open, revert_key = excluded.revert_key`,
		string(r.ID), string(r.Requester), nanos(r.Created), dueColumn(r.Due()), bit(r.State.Open()), string(r.RevertKey))
}

func (r reader) Output(id request.ID) (gate.Output, error) {
	scan := func(row row) (out gate.Output, err error) {
		err = row.Scan(&out.Text, &out.Truncated)
		return out, err
	}
	return one(r, scan, `SELECT output, truncated <> 0 FROM outputs WHERE request = $1`, string(id))
}

func (r reader) RequestsWithOutput(madeBefore time.Time, after request.ID, limit int) ([]*request.Request, error) {
	return all(r, scanRequest, `SELECT doc FROM outputs JOIN requests ON id = request
		WHERE created_at < $1 AND request > $2 ORDER BY request LIMIT $3`, nanos(madeBefore), string(after), limit)
}

func (w *writer) DeleteOutput(id request.ID) error {
	return w.exec(`DELETE FROM outputs WHERE request = $1`, string(id))
}

func (w *writer) SaveOutput(id request.ID, out gate.Output) error {
	return w.exec(`INSERT INTO outputs (request, output, truncated) VALUES ($1, $2, $3)
		ON CONFLICT (request) DO UPDATE SET output = excluded.output, truncated = excluded.truncated`, string(id), blob(out.Text), bit(out.Truncated))
}
