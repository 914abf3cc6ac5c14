package store

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
)

func (r reader) Snapshot(person gate.UserID, id request.ID) (gate.Snapshot, error) {
	return r.snapshot(`SELECT 'request', doc FROM requests WHERE id = $2
		UNION ALL SELECT 'requester', doc FROM people WHERE id = (SELECT requester FROM requests WHERE id = $2 AND requester <> $1)`, key(person), key(id))
}

func (r reader) OwnSnapshot(person gate.UserID, latest int) (gate.Snapshot, error) {
	// With the limit as a parameter, PostgreSQL would plan each call anew.
	s, err := r.snapshot(fmt.Sprintf(`SELECT 'request', doc FROM requests WHERE due_at IS NOT NULL AND requester = $1
		UNION ALL SELECT 'request', doc FROM (
			SELECT doc, due_at FROM requests WHERE requester = $1 ORDER BY created_at DESC LIMIT %d
		) AS latest WHERE due_at IS NULL`, latest), key(person))
	slices.SortFunc(s.Requests, func(a, b *request.Request) int {
		switch aOver, bOver := a.Due().IsZero(), b.Due().IsZero(); {
		case aOver && bOver:
			return b.Created.Compare(a.Created)
		case aOver:
			return 1
		case bOver:
			return -1
		}
		return a.Created.Compare(b.Created)
	})
	return s, err
}

// snapshot reads the installation, the person whose id is $1, and the rows of a further query.
func (r reader) snapshot(further string, args ...any) (s gate.Snapshot, err error) {
	err = r.query(func(row row) error {
		var kind string
		var doc []byte
		if err := row.Scan(&kind, &doc); err != nil {
			return err
		}
		switch kind {
		case "installation":
			return decode(doc, &s.Installation)
		case "person":
			return decode(doc, &s.Person)
		case "requester":
			return decode(doc, &s.Requester)
		}
		found, err := request.Decode(doc)
		s.Requests = append(s.Requests, found)
		return err
	}, `SELECT 'installation', doc FROM singletons WHERE name = 'installation'
		UNION ALL SELECT 'person', doc FROM people WHERE id = $1
		UNION ALL `+further, args...)
	if err != nil {
		return gate.Snapshot{}, err
	}
	return s, nil
}

// key replaces an id that no row can have, and that PostgreSQL would refuse.
func key[T ~string](id T) string {
	if !storable([]any{string(id)}) {
		return ""
	}
	return string(id)
}
