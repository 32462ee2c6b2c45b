-- One row. Writers lock it first, so ids are in commit order and a follower misses none.
CREATE TABLE audit_head (
    next_id    BIGINT NOT NULL,
    -- The sum of audit_blocks.weight.
    weight     BIGINT NOT NULL,
    -- Blocks before this id will not be merged any further.
    merged_to  BIGINT NOT NULL
);
INSERT INTO audit_head VALUES (1, 0, 1);

CREATE TABLE audit_blocks (
    -- The id of its first row. The others follow without a gap.
    id         BIGINT NOT NULL,
    row_count  BIGINT NOT NULL,
    first_at   BIGINT NOT NULL,
    last_at    BIGINT NOT NULL,
    -- About the bytes that it takes.
    weight     BIGINT NOT NULL,
    -- It stands first, since SQLite reads through the columns before the one that is wanted.
    outline    BYTEA NOT NULL,
    contents   BYTEA NOT NULL,
    -- The id alone is unique. The others let a search pass over blocks without leaving the index.
    PRIMARY KEY (id, row_count, first_at, last_at)
);

-- Lets a writer see that a commit which seemed to fail did not.
CREATE TABLE audit_writers (
    id          BIGINT PRIMARY KEY,
    -- The number of the last batch that it stored.
    batch       BIGINT NOT NULL,
    written_at  BIGINT NOT NULL
);
