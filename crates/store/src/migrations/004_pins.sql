-- One row from a holder's first sight of a server on.
CREATE TABLE pin_holders (
    server  TEXT NOT NULL,
    -- A user; empty for everyone.
    holder  TEXT NOT NULL,
    -- A digest of the command or URL.
    origin  TEXT NOT NULL,
    PRIMARY KEY (server, holder)
);

CREATE TABLE pins (
    server      TEXT NOT NULL,
    holder      TEXT NOT NULL,
    digest      TEXT NOT NULL,
    -- JSON: a tool's name, or null for the instructions.
    item        TEXT NOT NULL,
    definition  TEXT NOT NULL,
    pinned_at   BIGINT NOT NULL,
    PRIMARY KEY (server, holder, digest)
);
