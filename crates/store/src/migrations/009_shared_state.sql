-- How often each server was told to restart. A replica that sees the count rise restarts its own.
CREATE TABLE restarts (
    server  TEXT PRIMARY KEY,
    times   BIGINT NOT NULL
);

-- When the replica that holds the call last said so.
ALTER TABLE approvals ADD COLUMN held_at BIGINT NOT NULL DEFAULT 0;

-- Two replicas may name two people at once.
CREATE UNIQUE INDEX members_by_folded_name ON members (lower(name));
