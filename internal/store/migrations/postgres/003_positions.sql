-- +goose Up
-- Every message about a request now follows it, so a person can have several.
-- stage holds a digest of what the message shows. A replica of schema 2 still
-- takes stops, for which it reads this table, so no column is renamed.
ALTER TABLE positions ADD COLUMN kind TEXT COLLATE "C" NOT NULL DEFAULT 'card', ADD COLUMN reminder BIGINT NOT NULL DEFAULT 0;
UPDATE positions SET kind = 'review' WHERE recipient <> '';
ALTER TABLE positions DROP CONSTRAINT positions_pkey, ADD PRIMARY KEY (request, kind, channel, ts);
CREATE INDEX positions_by_recipient ON positions (recipient) WHERE recipient <> '';

ALTER TABLE messages ADD COLUMN turn BIGINT NOT NULL DEFAULT 0;
DROP INDEX outbox_order;
CREATE INDEX outbox_order ON messages (priority, turn, queued_at, id);

-- These spare a new request from reading every grant. The defaults match any
-- search, so they are right for a row that an earlier release wrote.
ALTER TABLE requests ADD COLUMN is_open BIGINT NOT NULL DEFAULT 1;
ALTER TABLE requests ADD COLUMN revert_key TEXT NOT NULL DEFAULT '?';
-- If this index held every live request, the planner could prefer it to requests_live.
CREATE INDEX requests_by_revert ON requests (revert_key) WHERE due_at IS NOT NULL AND revert_key <> '';
