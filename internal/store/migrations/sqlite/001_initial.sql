-- A row keeps its record as JSON in doc. The other columns repeat what is
-- searched by. Times are Unix nanoseconds; due_at is NULL once nothing is due.

-- +goose Up
CREATE TABLE singletons (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
) STRICT;

CREATE TABLE people (
    id     TEXT PRIMARY KEY,
    due_at INTEGER,
    doc    TEXT NOT NULL
) STRICT;
CREATE INDEX people_due ON people (due_at) WHERE due_at IS NOT NULL;

-- Rows outlive revocation, so that a key is never enrolled twice.
CREATE TABLE device_keys (
    fingerprint TEXT PRIMARY KEY,
    person      TEXT NOT NULL
) STRICT;

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
) STRICT;

CREATE TABLE requests (
    id         TEXT PRIMARY KEY,
    requester  TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    due_at     INTEGER,
    doc        TEXT NOT NULL
) STRICT;
CREATE INDEX requests_by_requester ON requests (requester, created_at);
CREATE INDEX requests_live ON requests (requester) WHERE due_at IS NOT NULL;
CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE outputs (
    request   TEXT PRIMARY KEY,
    output    BLOB NOT NULL,
    truncated INTEGER NOT NULL
) STRICT;

CREATE TABLE outbox (
    id        TEXT PRIMARY KEY,
    version   INTEGER NOT NULL,
    failures  INTEGER NOT NULL,
    queued_at INTEGER NOT NULL,
    due_at    INTEGER NOT NULL,
    doc       TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX outbox_due ON outbox (due_at, id);

CREATE TABLE audit_entries (
    idx    INTEGER PRIMARY KEY,
    entry  TEXT NOT NULL,
    hashes BLOB NOT NULL
) STRICT;

CREATE TABLE audit_checkpoints (
    size INTEGER PRIMARY KEY,
    note TEXT NOT NULL
) STRICT;
