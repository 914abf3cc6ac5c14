package gate

import (
	"context"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/audit"
	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/outbox"
	"github.com/countersign-bot/countersign/internal/request"
	"github.com/countersign-bot/countersign/verify"
)

// A Store is the gate's only memory.
type Store interface {
	// Update calls fn once, while no other Update runs in any process. After a
	// nil error all of fn's writes survive a crash. If fn fails, none happened.
	// After any other error all or none did, and the caller cannot know which.
	Update(ctx context.Context, fn func(Tx) error) error
	// View calls fn without waiting for writers. Each read sees whole commits,
	// but two reads may see different ones.
	View(ctx context.Context, fn func(Reader) error) error
}

// A Reader returns the zero value or nil, and no error, for what is not stored.
type Reader interface {
	audit.Reader
	outbox.Reader

	// LogEnd returns the size of the audit log, and in the same query the hashes of its last record and of one other.
	LogEnd(also int64) (size int64, hashes map[int64][]tlog.Hash, err error)

	Health() (Health, error)
	Installation() (Installation, error)
	// Configuration returns what SaveConfiguration last stored.
	Configuration() ([]byte, error)
	// Directory returns what SaveDirectory last stored.
	Directory() ([]byte, error)
	Inbox() (*inbox.Inbox, error)

	// Snapshot has one request at most.
	Snapshot(UserID, request.ID) (Snapshot, error)
	// OwnSnapshot has the person's live requests, oldest first, and then those
	// of their latest few that are over, newest first.
	OwnSnapshot(person UserID, latest int) (Snapshot, error)

	Person(UserID) (*Person, error)
	People() ([]*Person, error)
	// PeopleAmong returns the records that these people have, in any order.
	PeopleAmong([]UserID) ([]*Person, error)
	// DuePeople returns those whose Due has come.
	DuePeople(now time.Time) ([]*Person, error)
	// KeyOwner returns who has, or once had, the device.
	KeyOwner(verify.Fingerprint) (UserID, error)

	Request(request.ID) (*request.Request, error)
	// LiveRequests returns, oldest first, the requests that have a Due, of one
	// requester or, for "", of all.
	LiveRequests(requester UserID) ([]*request.Request, error)
	// These narrow LiveRequests to those that can still be stopped, that have a
	// given RevertKey, or that have a grant. Each may also return some others.
	OpenRequests(requester UserID) ([]*request.Request, error)
	RequestsWithRevert(request.Digest) ([]*request.Request, error)
	RequestsWithGrant() ([]*request.Request, error)
	// DueRequests returns those whose Due has come, longest overdue first.
	DueRequests(now time.Time) ([]request.ID, error)
	Output(request.ID) (Output, error)
	// RequestsWithOutput returns, in order of id, the next requests after an id
	// that have stored output and were made before a time.
	RequestsWithOutput(madeBefore time.Time, after request.ID, limit int) ([]*request.Request, error)

	// Token finds a token by the hash of its secret.
	Token(hash string) (*Token, error)
	Tokens() ([]*Token, error)
}

// A Tx reads its own writes.
type Tx interface {
	Reader
	audit.Writer
	outbox.Tx

	SaveInstallation(Installation) error
	SaveConfiguration(encrypted []byte) error
	SaveDirectory(encrypted []byte) error
	SaveInbox(*inbox.Inbox) error
	SavePerson(*Person) error
	// ClaimKey fails if the device has ever had an owner.
	ClaimKey(verify.Fingerprint, UserID) error
	SaveRequest(*request.Request) error
	SaveOutput(request.ID, Output) error
	DeleteOutput(request.ID) error
	SaveToken(*Token) error
}

// A Snapshot is the records that most rules need, read in one query.
type Snapshot struct {
	Installation Installation
	Person       *Person
	Requests     []*request.Request
	Requester    *Person // of the request that was asked for, unless that is Person
}

// Health is what the database says about whether this process may still rely on it.
type Health struct {
	Clock         time.Time // the database's time now; zero if it has no clock of its own
	SchemaChanged bool      // the schema's version is not the one that this binary migrates to
}

// An Installation is the state that belongs to nobody in particular.
type Installation struct {
	AuditKey      string         `json:"audit_key"` // public; it identifies the master key
	Freeze        *Freeze        `json:"freeze,omitempty"`
	RequestBucket time.Time      `json:"pace,omitzero"` // see rateLimit
	Posted        Posted         `json:"posted"`
	Backup        bool           `json:"backup,omitempty"`  // this is a copy that nobody has opened yet
	Retired       bool           `json:"retired,omitempty"` // the installation lives on in another database
	Config        request.Digest `json:"config,omitempty"`
	// Lost is when a server found that the database had lost commits. Nothing starts until it is voided.
	Lost time.Time `json:"lost,omitzero"`
	// Reachable is when a server that could take a denial last wrote. They keep that up until VetoesEnd.
	Reachable time.Time `json:"reachable,omitzero"`
	VetoesEnd time.Time `json:"vetoes_end,omitzero"`

	Sources map[config.Entry]SourceState `json:"sources,omitempty"`
}

// A SourceState keeps servers from repeating what one has said about a user group or look-up.
type SourceState struct {
	Logged  request.Digest `json:"logged,omitempty"` // of its last answer in the audit log
	Alarmed time.Time      `json:"alarmed,omitzero"` // when the admins last heard that it fails
}

// Posted says when a checkpoint last went to the channel, and of what size.
type Posted struct {
	At   time.Time `json:"at"`
	Size int64     `json:"size"`
}
