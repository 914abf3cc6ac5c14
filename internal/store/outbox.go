package store

import (
	"time"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
)

func (w *writer) AddMessage(id outbox.ID, m outbox.Message, now time.Time) error {
	row, args := `VALUES ($1, $2, 1, 0, $3, 0, $4, $5)`, []any{string(id), nanos(now), int64(m.Priority), m.Turn}
	if m.Kind == outbox.Redraw { // a query of its own would be a round trip for each request
		row = `SELECT $1, $2, 1, 0, $3, 0, $4, $5 WHERE EXISTS (SELECT 1 FROM positions WHERE request = $6 AND kind <> 'card')`
		args = append(args, string(m.Request))
	}
	// A queued message keeps its due_at, which may be a lease or a Retry-After.
	return save(w, m, `INSERT INTO messages (doc, id, version, failures, queued_at, due_at, priority, turn) `+row+`
		ON CONFLICT (id) DO UPDATE SET version = messages.version + 1, priority = excluded.priority`, args...)
}

func (r reader) DueMessages(level priority.Level, now time.Time, limit int) ([]outbox.Item, error) {
	scan := func(row row) (d outbox.Item, err error) {
		var doc []byte
		if err := row.Scan(&d.ID, &d.Version, &d.Failures, &d.Priority, &d.Turn, &doc); err != nil {
			return d, err
		}
		return d, decode(doc, &d.Message)
	}
	return all(r, scan, `SELECT id, version, failures, priority, turn, doc FROM messages WHERE priority = $1 AND due_at NOT BETWEEN $2 AND $3
		ORDER BY turn, queued_at, id LIMIT $4`, int64(level), nanos(now)+1, nanos(now.Add(outbox.Horizon)), limit)
}

func (w *writer) DeferMessage(d outbox.Item, due time.Time) error {
	return w.exec(`UPDATE messages SET failures = $1, due_at = $2, turn = $3 WHERE id = $4`, d.Failures, nanos(due), d.Turn, string(d.ID))
}

func (w *writer) RemoveMessage(d outbox.Item) (bool, error) {
	return one(w, scanValue[bool], `DELETE FROM messages WHERE id = $1 AND version = $2 RETURNING TRUE`, string(d.ID), d.Version)
}

func (r reader) Backlog(now time.Time) (outbox.Backlog, error) {
	scan := func(row row) (b outbox.Backlog, err error) {
		var oldest int64
		err = row.Scan(&b.Messages, &oldest)
		b.Oldest = max(0, now.Sub(time.Unix(0, oldest)))
		return b, err
	}
	return one(r, scan, `SELECT COUNT(*), COALESCE(MIN(queued_at) FILTER (WHERE priority <= $2), $1) FROM messages`, nanos(now), int64(priority.Card))
}

const selectPositions = `SELECT request, recipient, kind, reminder <> 0, channel, ts, stage FROM positions WHERE request = $1`

func scanPosition(row row) (p outbox.Position, err error) {
	err = row.Scan(&p.Request, &p.To, &p.Kind, &p.Reminder, &p.In, &p.TS, &p.Shows)
	return p, err
}

func (r reader) Card(id request.ID) (outbox.Position, error) {
	return one(r, scanPosition, selectPositions+` AND kind = 'card'`, string(id))
}

func (r reader) Positions(id request.ID) ([]outbox.Position, error) {
	return all(r, scanPosition, selectPositions+` AND kind <> 'card'`, string(id))
}

func (r reader) ShownTo(person config.UserID) ([]request.ID, error) {
	return all(r, scanValue[request.ID], `SELECT request FROM positions WHERE recipient = $1 AND recipient <> ''`, string(person))
}

func (w *writer) SavePosition(p outbox.Position) error {
	return w.exec(`INSERT INTO positions (request, kind, channel, ts, recipient, reminder, stage) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (request, kind, channel, ts) DO UPDATE SET stage = excluded.stage`,
		string(p.Request), string(p.Kind), string(p.In), p.TS, string(p.To), bit(p.Reminder), string(p.Shows))
}

func (w *writer) RemovePosition(p outbox.Position) error {
	return w.exec(`DELETE FROM positions WHERE request = $1 AND kind = $2 AND channel = $3 AND ts = $4`, string(p.Request), string(p.Kind), string(p.In), p.TS)
}

func (w *writer) RemoveCard(id request.ID) error {
	return w.exec(`DELETE FROM positions WHERE request = $1 AND kind = 'card'`, string(id))
}

func (r reader) Problems() ([]outbox.Problem, error) {
	return one(r, scanDoc[[]outbox.Problem], selectSingleton, "problems")
}

func (w *writer) SaveProblems(problems []outbox.Problem) error {
	return save(w, problems, upsertSingleton, "problems")
}
