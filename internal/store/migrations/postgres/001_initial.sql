-- A row keeps its record as JSON in doc. The other columns repeat what is
-- searched by. Times are Unix nanoseconds; due_at is NULL once nothing is due.
-- Keys sort by their bytes, as in SQLite, whatever the server's locale.

-- +goose Up
CREATE TABLE singletons (
    name TEXT COLLATE "C" PRIMARY KEY,
    doc  TEXT NOT NULL
);

CREATE TABLE people (
    id     TEXT COLLATE "C" PRIMARY KEY,
    due_at BIGINT,
    doc    TEXT NOT NULL
);
CREATE INDEX people_due ON people (due_at) WHERE due_at IS NOT NULL;

-- Rows outlive revocation, so that a key is never enrolled twice.
CREATE TABLE device_keys (
    fingerprint TEXT COLLATE "C" PRIMARY KEY,
    person      TEXT NOT NULL
);

CREATE TABLE tokens (
    hash TEXT COLLATE "C" PRIMARY KEY,
    doc  TEXT NOT NULL
);

CREATE TABLE requests (
    id         TEXT COLLATE "C" PRIMARY KEY,
    requester  TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    due_at     BIGINT,
    doc        TEXT NOT NULL
);
CREATE INDEX requests_by_requester ON requests (requester, created_at);
CREATE INDEX requests_live ON requests (requester) WHERE due_at IS NOT NULL;
CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE outputs (
    request   TEXT COLLATE "C" PRIMARY KEY,
    output    BYTEA NOT NULL,
    truncated BIGINT NOT NULL
);

CREATE TABLE outbox (
    id        TEXT COLLATE "C" PRIMARY KEY,
    version   BIGINT NOT NULL,
    failures  BIGINT NOT NULL,
    queued_at BIGINT NOT NULL,
    due_at    BIGINT NOT NULL,
    doc       TEXT NOT NULL
);
CREATE INDEX outbox_due ON outbox (due_at, id);

CREATE TABLE audit_entries (
    idx    BIGINT PRIMARY KEY,
    entry  TEXT NOT NULL,
    hashes BYTEA NOT NULL
);

CREATE TABLE audit_checkpoints (
    size BIGINT PRIMARY KEY,
    note TEXT NOT NULL
);
