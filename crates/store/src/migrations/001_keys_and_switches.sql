CREATE TABLE keys (
    id          TEXT PRIMARY KEY,
    hash        TEXT NOT NULL UNIQUE,
    owner       TEXT NOT NULL,
    -- What the key allows, as JSON.
    grants      TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT,
    revoked_at  BIGINT
);

CREATE TABLE switches (
    server   TEXT NOT NULL,
    scope    TEXT NOT NULL,
    -- The profile or user; empty in the global scope.
    holder   TEXT NOT NULL,
    enabled  BIGINT NOT NULL,
    PRIMARY KEY (server, scope, holder)
);

CREATE TABLE workspace_approvals (
    server       TEXT PRIMARY KEY,
    digest       TEXT NOT NULL,
    approved_by  TEXT NOT NULL,
    approved_at  BIGINT NOT NULL
);
