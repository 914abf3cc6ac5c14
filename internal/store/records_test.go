package store

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/priority"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

func absentIsZero(t *testing.T, database string) {
	r := read(t, openStore(t, database))
	equal(t, "installation", must(r.Installation()), gate.Installation{})
	equal(t, "desk", must(r.Inbox()), nil)
	equal(t, "people", must(r.People()), nil)
	equal(t, "due people", must(r.DuePeople(noon)), nil)
	equal(t, "live requests", must(r.LiveRequests("")), nil)
	equal(t, "due requests", must(r.DueRequests(noon)), nil)
	equal(t, "tokens", must(r.Tokens()), nil)
	equal(t, "notices", must(r.DueMessages(priority.Card, noon, 1)), nil)
	equal(t, "backlog", must(r.Backlog(noon)), outbox.Backlog{})
	equal(t, "log size", must(r.LogSize()), 0)
	equal(t, "hashes", must(r.LogHashes(0))[0], nil)
	equal(t, "records", collect(r.Records()), nil)
	equal(t, "checkpoints", collect(r.Checkpoints()), nil)
	findsNothing(t, r, "U1")
}

func findsNothing(t *testing.T, r gate.Reader, key string) {
	t.Helper()
	equal(t, "person", must(r.Person(gate.UserID(key))), nil)
	equal(t, "key owner", must(r.KeyOwner(verify.Fingerprint(key))), "")
	equal(t, "request", must(r.Request(request.ID(key))), nil)
	equal(t, "live requests", must(r.LiveRequests(gate.UserID(key))), nil)
	site := gate.Snapshot{Installation: must(r.Installation())}
	equal(t, "snapshot", must(r.Snapshot(gate.UserID(key), request.ID(key))), site)
	equal(t, "own snapshot", must(r.OwnSnapshot(gate.UserID(key), 1)), site)
	equal(t, "output", must(r.Output(request.ID(key))), gate.Output{})
	equal(t, "token", must(r.Token(key)), nil)
}

func collect[T any](rows func(func(T, error) bool)) (all []T) {
	for row, err := range rows {
		all = append(all, must(row, err))
	}
	return all
}

// saved writes, and checks the result both inside the transaction and after it.
func saved(t *testing.T, s *Store, write func(gate.Tx) error, expect func(gate.Reader)) {
	t.Helper()
	update(t, s, func(tx gate.Tx) error {
		check(t, write(tx))
		expect(tx)
		return nil
	})
	expect(read(t, s))
}

func singletons(t *testing.T, database string) {
	s := openStore(t, database)
	for _, name := range []string{"first", "second"} {
		site := gate.Installation{AuditKey: name, Freeze: &gate.Freeze{By: "U1", Since: noon}, Posted: gate.Posted{At: noon, Size: 3}}
		desk := &inbox.Inbox{Previews: map[gate.UserID]inbox.Preview{"U1": {ID: name}}}
		saved(t, s, func(tx gate.Tx) error {
			return errors.Join(tx.SaveInstallation(site), tx.SaveInbox(desk), tx.SaveDirectory([]byte(name)))
		}, func(r gate.Reader) {
			equal(t, "installation", must(r.Installation()), site)
			equal(t, "directory", string(must(r.Directory())), name)
			equal(t, "preview", must(r.Inbox()).Previews["U1"].ID, name)
		})
	}
}

func people(t *testing.T, database string) {
	s := openStore(t, database)
	calm := &gate.Person{ID: "token:a", Devices: []gate.Device{{Key: []byte{0, 255}, Fingerprint: "F", Enrolled: noon}}}
	noisy := &gate.Person{ID: "U2", Suspended: true}
	noisy.Refusals.Since, noisy.Refusals.Count = noon, 1000
	due := noisy.Due()
	saved(t, s, func(tx gate.Tx) error { return errors.Join(tx.SavePerson(calm), tx.SavePerson(noisy)) }, func(r gate.Reader) {
		equal(t, "person", must(r.Person(calm.ID)), calm)
		equal(t, "people", must(r.People()), []*gate.Person{noisy, calm})
		equal(t, "one among a hundred", must(r.PeopleAmong(append(slices.Repeat([]gate.UserID{"U9", "\x00"}, 50), noisy.ID))), []*gate.Person{noisy})
		equal(t, "among nobody", must(r.PeopleAmong(nil)), nil)
		equal(t, "due too early", must(r.DuePeople(due.Add(-1))), nil)
		equal(t, "due", must(r.DuePeople(due)), []*gate.Person{noisy})
	})
	noisy.Refusals.Count = 1
	saved(t, s, func(tx gate.Tx) error { return tx.SavePerson(noisy) }, func(r gate.Reader) {
		equal(t, "replaced", must(r.Person(noisy.ID)), noisy)
		equal(t, "due no longer", must(r.DuePeople(due)), nil)
	})
}

func deviceKeys(t *testing.T, database string) {
	s := openStore(t, database)
	owned := func(r gate.Reader) { equal(t, "owner", must(r.KeyOwner("F")), "U1") }
	saved(t, s, func(tx gate.Tx) error { return tx.ClaimKey("F", "U1") }, owned)
	for _, claimant := range []gate.UserID{"U1", "U2"} {
		if s.Update(t.Context(), func(tx gate.Tx) error { return tx.ClaimKey("F", claimant) }) == nil {
			t.Errorf("%s claimed a key that has had an owner", claimant)
		}
	}
	owned(read(t, s))
}

func tokens(t *testing.T, database string) {
	s := openStore(t, database)
	young := &gate.Token{Name: "young", Hash: "a", Created: at(1)}
	old := &gate.Token{Name: "old", Hash: "b", Holders: []gate.UserID{"U1"}, Created: at(0)}
	for _, old.Revoked = range []time.Time{{}, at(2)} {
		saved(t, s, func(tx gate.Tx) error { return errors.Join(tx.SaveToken(young), tx.SaveToken(old)) }, func(r gate.Reader) {
			equal(t, "token", must(r.Token("b")), old)
			equal(t, "tokens", must(r.Tokens()), []*gate.Token{old, young})
		})
	}
}

func sampleRequest(id request.ID, by gate.UserID, state request.State, created, expires int) *request.Request {
	return &request.Request{ID: id, Terms: request.Terms{Requester: by}, State: state, Created: at(created), Expires: at(expires)}
}

func requests(t *testing.T, database string) {
	type ids = []request.ID
	s := openStore(t, database)
	a, b := sampleRequest("a", "U1", request.Pending, 3, 20), sampleRequest("b", "U1", request.Running, 1, 30)
	c, over := sampleRequest("c", "U2", request.Pending, 2, 10), sampleRequest("over", "U1", request.Denied, 2, 5)
	site, person := gate.Installation{AuditKey: "key"}, &gate.Person{ID: "U1", Epoch: 2}
	saved(t, s, func(tx gate.Tx) error {
		return errors.Join(tx.SaveRequest(a), tx.SaveRequest(b), tx.SaveRequest(c), tx.SaveRequest(over), tx.SaveInstallation(site), tx.SavePerson(person))
	}, func(r gate.Reader) {
		equal(t, "request", must(r.Request("a")), a)
		equal(t, "all live", requestIDs(must(r.LiveRequests(""))), ids{"b", "c", "a"})
		equal(t, "one's live", requestIDs(must(r.LiveRequests("U1"))), ids{"b", "a"})
		equal(t, "open", requestIDs(must(r.OpenRequests(""))), ids{"c", "a"})
		equal(t, "those that may have a grant", requestIDs(must(r.RequestsWithGrant())), ids{"b"})
		equal(t, "own", requestIDs(must(r.OwnSnapshot("U1", 2)).Requests), ids{"b", "a", "over"})
		equal(t, "own, with the latest one", requestIDs(must(r.OwnSnapshot("U1", 1)).Requests), ids{"b", "a"})
		equal(t, "snapshot", must(r.Snapshot("U1", "c")), gate.Snapshot{Installation: site, Person: person, Requests: []*request.Request{c}})
		equal(t, "snapshot of another's", must(r.Snapshot("U2", "a")), gate.Snapshot{Installation: site, Requests: []*request.Request{a}, Requester: person})
		equal(t, "due", must(r.DueRequests(at(20))), ids{"c", "a"})
		equal(t, "due a moment earlier", must(r.DueRequests(at(20).Add(-1))), ids{"c"})
	})
	a.State = request.Cancelled
	saved(t, s, func(tx gate.Tx) error { return tx.SaveRequest(a) }, func(r gate.Reader) {
		equal(t, "replaced", must(r.Request("a")), a)
		equal(t, "still live", requestIDs(must(r.LiveRequests("U1"))), ids{"b"})
		equal(t, "own, newest of the ended first", requestIDs(must(r.OwnSnapshot("U1", 2)).Requests), ids{"b", "a", "over"})
		equal(t, "still due", must(r.DueRequests(at(99))), ids{"c", "b"})
	})
}

func outputs(t *testing.T, database string) {
	s := openStore(t, database)
	for _, want := range []gate.Output{{Text: []byte("a\x00\xff\\x00")}, {Truncated: true}, {Text: make([]byte, 64<<10), Truncated: true}} {
		saved(t, s, func(tx gate.Tx) error { return tx.SaveOutput("a", want) }, func(r gate.Reader) {
			got := must(r.Output("a"))
			equal(t, "text", string(got.Text), string(want.Text))
			equal(t, "truncated", got.Truncated, want.Truncated)
		})
	}
}

func notices(t *testing.T, database string) {
	s := openStore(t, database)
	n := outbox.Message{Kind: outbox.Card, Request: "a"}
	delivery := func(id outbox.ID, version int64, failures int) outbox.Item {
		return outbox.Item{ID: id, Version: version, Failures: failures, Message: n}
	}
	x, y, z := delivery("x", 1, 0), delivery("y", 1, 0), delivery("z", 1, 0)
	saved(t, s, func(tx gate.Tx) error {
		return errors.Join(tx.AddMessage("y", n, at(2)), tx.AddMessage("x", n, at(2)), tx.AddMessage("z", n, at(1)))
	}, func(r gate.Reader) {
		equal(t, "due", must(r.DueMessages(priority.Card, at(2), 9)), []outbox.Item{z, x, y})
		equal(t, "due by a slow clock", must(r.DueMessages(priority.Card, at(0), 9)), []outbox.Item{z, x, y})
		equal(t, "due at another priority", must(r.DueMessages(priority.Alarm, at(2), 9)), nil)
		equal(t, "due, limited", must(r.DueMessages(priority.Card, at(2), 2)), []outbox.Item{z, x})
	})
	raised := delivery("z", 2, 4)
	saved(t, s, func(tx gate.Tx) error {
		return errors.Join(tx.DeferMessage(delivery("z", 1, 4), at(9)), tx.AddMessage("z", outbox.Message{}, at(3)))
	}, func(r gate.Reader) {
		equal(t, "during the lease", must(r.DueMessages(priority.Card, at(8), 9)), []outbox.Item{x, y})
		equal(t, "after the lease", must(r.DueMessages(priority.Card, at(9), 9)), []outbox.Item{raised, x, y})
		equal(t, "beyond the horizon", must(r.DueMessages(priority.Card, at(8).Add(-outbox.Horizon), 9)), []outbox.Item{raised, x, y})
		equal(t, "backlog", must(r.Backlog(at(9))), outbox.Backlog{Messages: 3, Oldest: 8 * time.Second})
	})
	saved(t, s, func(tx gate.Tx) error {
		equal(t, "removing a stale version", must(tx.RemoveMessage(z)), false)
		equal(t, "removing", must(tx.RemoveMessage(raised)), true)
		equal(t, "removing twice", must(tx.RemoveMessage(raised)), false)
		return tx.DeferMessage(raised, at(1))
	}, func(r gate.Reader) {
		equal(t, "left", must(r.DueMessages(priority.Card, at(9), 9)), []outbox.Item{x, y})
	})
}

func redrawsNeedAPosition(t *testing.T, database string) {
	s := openStore(t, database)
	saved(t, s, func(tx gate.Tx) (err error) {
		for id, kind := range map[request.ID]outbox.Kind{"called": outbox.Call, "card only": outbox.Card} {
			err = errors.Join(err, tx.SavePosition(outbox.Position{Message: outbox.Message{Kind: kind, Request: id}, TS: "1.2"}),
				tx.AddMessage(outbox.ID(id), outbox.Message{Kind: outbox.Redraw, Request: id}, noon))
		}
		return err
	}, func(r gate.Reader) {
		equal(t, "queued", must(r.DueMessages(priority.Card, noon, 9)), []outbox.Item{{ID: "called", Version: 1, Message: outbox.Message{Kind: outbox.Redraw, Request: "called"}}})
	})
}

func record(index int64) audit.Record {
	data := fmt.Appendf(nil, `{"n": %d,  "é":"\u0000"}`, index)
	return audit.Record{Index: index, Data: data, Hashes: []tlog.Hash{tlog.RecordHash(data), {1}}}
}

func auditLog(t *testing.T, database string) {
	first := audit.Checkpoint{Size: 2, Note: []byte("— first\n")}
	saved(t, openStore(t, database), func(tx gate.Tx) error {
		equal(t, "size at first", must(tx.LogSize()), 0)
		return errors.Join(tx.AddRecord(record(0)), tx.AddRecord(record(1)),
			tx.AddCheckpoint(first), tx.AddCheckpoint(audit.Checkpoint{Size: 2, Note: []byte("second")}))
	}, func(r gate.Reader) {
		equal(t, "size", must(r.LogSize()), 2)
		equal(t, "hashes", must(r.LogHashes(0, 1, 99))[1], record(1).Hashes)
		equal(t, "records", collect(r.Records()), []audit.Record{record(0), record(1)})
		equal(t, "checkpoints", collect(r.Checkpoints()), []audit.Checkpoint{first})
	})
	if openStore(t, database).Update(t.Context(), func(tx gate.Tx) error { return tx.AddRecord(record(1)) }) == nil {
		t.Error("an entry was written twice")
	}
}

func paging(t *testing.T, database string) {
	var records []audit.Record
	var checkpoints []audit.Checkpoint
	saved(t, openStore(t, database), func(tx gate.Tx) error {
		for i := range int64(pageSize + 1) {
			// The gaps are those of a damaged log, which must still be read whole.
			records, checkpoints = append(records, record(2*i)), append(checkpoints, audit.Checkpoint{Size: 2 * i, Note: []byte("n")})
			check(t, errors.Join(tx.AddRecord(records[i]), tx.AddCheckpoint(checkpoints[i])))
		}
		return nil
	}, func(r gate.Reader) {
		equal(t, "records", collect(r.Records()), records)
		equal(t, "checkpoints", collect(r.Checkpoints()), checkpoints)
		for first := range r.Records() {
			equal(t, "a query between two records", must(r.LogHashes(first.Index))[first.Index], first.Hashes)
			break
		}
	})
}

func hostileKeys(t *testing.T, database string) {
	s := openStore(t, database)
	saveAll := func(tx gate.Tx, key string) error {
		return errors.Join(tx.SavePerson(&gate.Person{ID: gate.UserID(key)}), tx.ClaimKey(verify.Fingerprint(key), "U1"),
			tx.SaveRequest(sampleRequest(request.ID(key), gate.UserID(key), request.Pending, 0, 1)),
			tx.SaveOutput(request.ID(key), gate.Output{Text: []byte("x")}), tx.SaveToken(&gate.Token{Hash: key}))
	}
	saved(t, s, func(tx gate.Tx) error { return saveAll(tx, "U1") }, func(r gate.Reader) {
		for _, key := range []string{"U1\x00", "U1\x00x", "U1\xff", "\xed\xa0\x80", "u1", "U1 ", "U%", "' OR ''='"} {
			findsNothing(t, r, key)
		}
	})
	for _, key := range []string{"U2\x00", "U2\xff"} {
		wantError(t, s.Update(t.Context(), func(tx gate.Tx) error { return saveAll(tx, key) }), "cannot be stored")
	}
}

func hostileValues(t *testing.T, database string) {
	s := openStore(t, database)
	for given, want := range map[string]string{"a\x00b": "a\x00b", `'";--\u0000$1`: `'";--\u0000$1`, "\u202e😀\r\n": "\u202e😀\r\n", "a\xffb": "a\ufffdb"} {
		r := sampleRequest("a", "U1", request.Pending, 0, 1)
		r.Reason = given
		saved(t, s, func(tx gate.Tx) error { return tx.SaveRequest(r) }, func(r gate.Reader) {
			equal(t, "reason", must(r.Request("a")).Reason, want)
		})
	}
}

func farDeadlines(t *testing.T, database string) {
	r := sampleRequest("a", "U1", request.Pending, 0, 0)
	r.Expires = noon.AddDate(300, 0, 0)
	saved(t, openStore(t, database), func(tx gate.Tx) error {
		return tx.SaveRequest(r)
	}, func(r gate.Reader) {
		equal(t, "due requests", must(r.DueRequests(noon)), nil)
	})
}

// A suspended person whose row cannot be read must not pass for a new one.
func damagedRow(t *testing.T, database string) {
	s := openStore(t, database)
	must(raw(t, database).Exec(`INSERT INTO people (id, doc) VALUES ('U1', '{"suspended": tr')`))
	_, err := read(t, s).Person("U1")
	wantError(t, err, "damaged")
}
