package gate

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/internal/audit"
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

	Installation() (Installation, error)
	Desk() (*Desk, error)

	Person(UserID) (*Person, error)
	People() ([]*Person, error)
	// DuePeople returns those whose Due has come.
	DuePeople(now time.Time) ([]*Person, error)
	// KeyOwner returns who has, or once had, the device.
	KeyOwner(verify.Fingerprint) (UserID, error)

	Request(RequestID) (*Request, error)
	// LiveRequests returns, oldest first, the requests that have a Due, of one
	// requester or, for "", of all.
	LiveRequests(requester UserID) ([]*Request, error)
	// RecentRequests returns a requester's latest, newest first.
	RecentRequests(requester UserID, limit int) ([]*Request, error)
	// DueRequests returns those whose Due has come, longest overdue first.
	DueRequests(now time.Time, limit int) ([]RequestID, error)
	Output(RequestID) (Output, error)

	// Token finds a token by the hash of its secret.
	Token(hash string) (*Token, error)
	Tokens() ([]*Token, error)

	// DueNotices returns those whose time has come, oldest first.
	DueNotices(now time.Time, limit int) ([]Delivery, error)
	Backlog(now time.Time) (Backlog, error)
}

// A Tx reads its own writes.
type Tx interface {
	Reader
	audit.Writer

	SaveInstallation(Installation) error
	SaveDesk(*Desk) error
	SavePerson(*Person) error
	// ClaimKey fails if the device has ever had an owner.
	ClaimKey(verify.Fingerprint, UserID) error
	SaveRequest(*Request) error
	SaveOutput(RequestID, Output) error
	SaveToken(*Token) error

	// AddNotice queues a notice. If the id is queued already, it only raises
	// that one's version.
	AddNotice(id NoticeID, n Notice, due time.Time) error
	// DeferNotice stores a delivery's count of failures and its next time.
	DeferNotice(d Delivery, due time.Time) error
	// RemoveNotice removes a notice unless its version has risen since.
	RemoveNotice(Delivery) (removed bool, err error)
}

// An Installation is the state that belongs to nobody in particular.
type Installation struct {
	AuditKey string    `json:"audit_key"` // public; it identifies the master key
	Freeze   *Freeze   `json:"freeze,omitempty"`
	Pace     time.Time `json:"pace,omitzero"` // see quota
	Posted   Posted    `json:"posted"`
	Backup   bool      `json:"backup,omitempty"`  // this is a copy that nobody has opened yet
	Retired  bool      `json:"retired,omitempty"` // the installation lives on in another database
	Config   digest    `json:"config,omitempty"`
}

// Posted says when a checkpoint last went to the channel, and of what size.
type Posted struct {
	At   time.Time `json:"at"`
	Size int64     `json:"size"`
}

// A Backlog measures the notices that wait.
type Backlog struct {
	Notices      int
	OldestNotice time.Duration
}
