-- The gateways that share this database. Times are by the database's clock.
CREATE TABLE replicas (
    -- Random, and new at each start.
    id          TEXT PRIMARY KEY,
    address     TEXT NOT NULL,
    -- A digest of the one that it serves; empty without TLS.
    certificate TEXT NOT NULL,
    expires_at  BIGINT NOT NULL,
    -- From when it has been in touch long enough to judge that another has not.
    steady_at   BIGINT NOT NULL,
    is_leaving  BIGINT NOT NULL
);

-- Which replica has whose connections and streams.
CREATE TABLE owners (
    holder   TEXT PRIMARY KEY,
    replica  TEXT NOT NULL
);
CREATE INDEX owners_by_replica ON owners (replica);

-- What a session's id cannot say.
CREATE TABLE sessions (
    id          TEXT PRIMARY KEY,
    -- `ended`, or a log level.
    state       TEXT NOT NULL,
    updated_at  BIGINT NOT NULL
);
CREATE INDEX sessions_by_time ON sessions (updated_at);

CREATE TABLE subscriptions (
    session     TEXT NOT NULL,
    -- Of the URI, which may be too long for an index.
    digest      TEXT NOT NULL,
    holder      TEXT NOT NULL,
    -- A JSON string.
    uri         TEXT NOT NULL,
    updated_at  BIGINT NOT NULL,
    PRIMARY KEY (session, digest)
);
