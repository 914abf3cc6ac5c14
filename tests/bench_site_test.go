package tests

import (
	"bufio"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/store"
)

const (
	crowdSize   = 150
	openPerHead = 20 // the most that one person may have
	crowdGroup  = "S0CROWD"
)

// A benchSite has a crowd of enrolled requesters, and its limits raised.
type benchSite struct {
	*site
	b     *testing.B
	crowd []*person
	srv   *server
}

func newBenchSite(b *testing.B, database string) *benchSite {
	edit := strings.NewReplacer("_minute: 1000", "_minute: 1000000", "ops: [", "ops: ["+crowdGroup+", ").Replace
	s := &benchSite{b: b, site: newSite(b, siteOptions{database: database, edit: edit, sim: slacksim.Options{NoRecord: true, RateScale: 1e6}})}
	var ids []slacksim.UserID
	for i := range crowdSize {
		p := s.addPerson(slacksim.User{ID: slacksim.UserID(fmt.Sprintf("U0CROWD%03d", i))})
		s.crowd, ids = append(s.crowd, p), append(ids, p.id)
	}
	s.sim.SetGroup(crowdGroup, ids...)
	s.enrol(s.crowd...)
	return s
}

// serve starts the server, and waits until it has announced the enrolments.
func (s *benchSite) serve() *benchSite {
	s.srv = s.start("--log-level=info")
	s.awaitEmptyOutbox()
	return s
}

func (s *benchSite) awaitEmptyOutbox() {
	s.withGate(func(g *gate.Gate, _ *store.Store) {
		s.eventually("the outbox to empty", func() bool {
			time.Sleep(100 * time.Millisecond)
			backlog, err := g.Outbox().Backlog(context.Background())
			check(s.b, err)
			return backlog.Messages == 0
		})
	})
}

// commands returns one signed command from each person.
func (s *benchSite) commands(text func(*person) string) (requests [][]byte) {
	for _, p := range s.crowd {
		payload, err := p.CommandPayload(approvals, text(p))
		check(s.b, err)
		request, err := s.wire(payload)
		check(s.b, err)
		requests = append(requests, request)
	}
	return requests
}

// rightCodes has each person ask for some deletions. It returns the signed
// submissions of their codes, unsent, and everybody's last request.
func (s *benchSite) rightCodes(each int) (requests [][]byte, last map[*person]string) {
	requests, ids := make([][]byte, each*crowdSize), make([]string, crowdSize)
	ctx := s.ctx()
	var asking errgroup.Group
	asking.SetLimit(4)
	for i, p := range s.crowd {
		asking.Go(func() (err error) {
			for n := 0; n < each && err == nil; n++ {
				requests[n*crowdSize+i], ids[i], err = s.rightCode(ctx, p)
			}
			return err
		})
	}
	check(s.b, asking.Wait())
	last = map[*person]string{}
	for i, p := range s.crowd {
		last[p] = ids[i]
	}
	return requests, last
}

func (s *benchSite) rightCode(ctx context.Context, p *person) (request []byte, id string, err error) {
	text := fmt.Sprintf(`account_deletion account_id=%d reason="erasure ticket 88"`, time.Now().UnixMicro()%1e12)
	if _, err := p.Command(ctx, approvals, text); err != nil {
		return nil, "", err
	}
	view, err := p.WaitModal(ctx, "cs1.")
	if err != nil {
		return nil, "", err
	}
	challenge, payload, err := challengeIn(view)
	if err != nil {
		return nil, "", err
	}
	code, err := codeFor(p.key, challenge)
	if err != nil {
		return nil, "", err
	}
	submission, err := p.SubmissionPayload(view, slacksim.Form{"Code": code})
	if err != nil {
		return nil, "", err
	}
	if err := p.CloseModals(ctx); err != nil {
		return nil, "", err
	}
	request, err = s.wire(submission)
	return request, payload.Request, err
}

// addHistory stores finished requests of the crowd, each with ten audit entries
// and a checkpoint.
func (s *benchSite) addHistory(requests int) {
	const batch, entriesEach = 1000, 10
	key, err := hex.DecodeString(s.masterKey)
	check(s.b, err)
	signer, err := audit.NewSigner(secret.New([32]byte(key)))
	check(s.b, err)
	s.withGate(func(_ *gate.Gate, db *store.Store) {
		for first := 0; first < requests; first += batch {
			check(s.b, db.Update(context.Background(), func(tx gate.Tx) (err error) {
				for n := first; n < first+batch && err == nil; n++ {
					r := s.pastRequest(n, time.Now().Add(time.Duration(n-requests)*time.Minute))
					entry := audit.Entry{Time: r.Created, Event: audit.Requested, Actor: audit.Actor(r.Requester), Request: string(r.ID), Operation: r.Operation, Params: r.Params, Reason: r.Reason}
					for err = tx.SaveRequest(r); entry.Index < entriesEach && err == nil; entry.Index++ {
						if entry.Index == entriesEach-1 {
							entry.Event = audit.Succeeded
						}
						err = signer.Append(tx, entry)
					}
				}
				return err
			}))
		}
	})
	if store.IsPostgres(s.opt.database) {
		// Or autovacuum would catch up on all of it during the measurement.
		db, err := sql.Open("pgx", s.opt.database)
		check(s.b, err)
		defer db.Close()
		_, err = db.Exec(`VACUUM ANALYZE`)
		check(s.b, err)
	}
}

func (s *benchSite) pastRequest(n int, at time.Time) *request.Request {
	p := s.crowd[n%crowdSize]
	proof := request.Proof{User: p.id, Name: "Sample Person", Group: "ops", Device: p.key.Public().Fingerprint(), At: at}
	return &request.Request{
		ID: request.ID("r-" + strings.ToLower(rand.Text()[:12])),
		Terms: request.Terms{
			Operation: "account_deletion", Title: "Delete an account", Params: map[string]string{"account_id": fmt.Sprint(n)},
			Reason: "erasure ticket 88", Requester: p.id, Requesters: "ops", Quorum: config.Quorum{{Group: "supervisors", Count: 1}},
		},
		State: request.Succeeded, Created: at, Started: at, Expires: at, Proof: &proof, Approvals: []request.Proof{proof},
		Result: &request.Result{At: at, Detail: "exit status 0"},
	}
}

// startBareHandler returns the address of the baseline for commands.
func (s *benchSite) startBareHandler() string {
	path := filepath.Join(s.dir, "barehandler")
	if out, err := exec.Command("go", "build", "-o", path, "./barehandler").CombinedOutput(); err != nil {
		s.b.Fatalf("go build: %v\n%s", err, out)
	}
	cmd := exec.CommandContext(s.b.Context(), path)
	cmd.Env = s.sim.Env()
	out, err := cmd.StdoutPipe()
	check(s.b, err)
	check(s.b, cmd.Start())
	s.b.Cleanup(func() { _ = cmd.Wait() }) // it is killed as the context ends
	address, err := bufio.NewReader(out).ReadString('\n')
	check(s.b, err)
	return "http://" + strings.TrimSpace(address)
}

// bareCommitRate is the baseline for codes: one row to a durable transaction,
// from one connection, on the same disk.
func bareCommitRate(b *testing.B, database string) (perSecond float64) {
	const commits = 3000
	driver := "pgx"
	if database == "" {
		driver, database = "sqlite", filepath.Join(b.TempDir(), "bare.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	}
	db, err := sql.Open(driver, database)
	check(b, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE bare (n BIGINT)`)
	check(b, err)
	insert, err := db.Prepare(`INSERT INTO bare VALUES ($1)`)
	check(b, err)
	start := time.Now()
	for n := range commits {
		_, err := insert.Exec(n)
		check(b, err)
	}
	return commits / time.Since(start).Seconds()
}
