-- The people who came through the team's OpenID provider. A row outlives its person's access, so that
-- their name is never another's.
CREATE TABLE members (
    issuer      TEXT NOT NULL,
    subject     TEXT NOT NULL,
    -- The user that they are here.
    name        TEXT NOT NULL UNIQUE,
    -- What the issuer last said of them, as JSON, and when.
    standing    TEXT NOT NULL,
    said_at     BIGINT NOT NULL,
    PRIMARY KEY (issuer, subject)
);
