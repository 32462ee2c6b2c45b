-- One row. Writers lock it first, so ids are in commit order and a follower misses none.
CREATE TABLE audit_head (
    next_id  BIGINT NOT NULL,
    -- The sum of audit_blocks.weight.
    weight   BIGINT NOT NULL
);
INSERT INTO audit_head VALUES (1, 0);

CREATE TABLE audit_blocks (
    -- The id of its first row. The others follow without a gap.
    id        BIGINT PRIMARY KEY,
    -- Lets a writer see that a commit which seemed to fail did not.
    batch     BIGINT NOT NULL,
    last_at   BIGINT NOT NULL,
    -- About the bytes that it and its totals take.
    weight    BIGINT NOT NULL,
    contents  BYTEA NOT NULL
);

-- Counts for charts, and the index that says which blocks a filter has to open.
CREATE TABLE audit_totals (
    -- audit_blocks.id / 1024.
    segment  BIGINT NOT NULL,
    minute   BIGINT NOT NULL,
    owner    TEXT NOT NULL,
    kind     TEXT NOT NULL,
    server   TEXT NOT NULL,
    tool     TEXT NOT NULL,
    outcome  TEXT NOT NULL,
    -- Each took less than 2 ^ bucket milliseconds.
    bucket   BIGINT NOT NULL,
    calls    BIGINT NOT NULL,
    micros   BIGINT NOT NULL,
    PRIMARY KEY (segment, minute, owner, kind, server, tool, outcome, bucket)
);
CREATE INDEX audit_totals_by_minute ON audit_totals (minute, segment);
CREATE INDEX audit_totals_by_owner ON audit_totals (owner, segment);
