-- The apps that people have let in. Their tokens are sealed, and not stored.
CREATE TABLE grants (
    id            TEXT PRIMARY KEY,
    owner         TEXT NOT NULL,
    -- How the owner proved who they are, as JSON.
    proof         TEXT NOT NULL,
    client_id     TEXT NOT NULL,
    app           TEXT NOT NULL,
    returns_to    TEXT NOT NULL,
    endpoint      TEXT NOT NULL,
    -- How often tokens were issued. Only the code or refresh token of this number still works.
    generation    BIGINT NOT NULL,
    created_at    BIGINT NOT NULL,
    refreshed_at  BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL
);

CREATE INDEX grants_by_owner ON grants (owner, refreshed_at);
