-- People's credentials for servers.
CREATE TABLE accounts (
    -- The user; empty for an account that everyone shares.
    holder      TEXT NOT NULL,
    -- A digest of the server's URL, or of its command.
    place       TEXT NOT NULL,
    -- The authorization server; empty for secrets that were typed in.
    issuer      TEXT NOT NULL,
    sealed      TEXT NOT NULL,
    updated_at  BIGINT NOT NULL,
    PRIMARY KEY (holder, place, issuer)
);
