-- The code or refresh token that each grant took last. It is no column of `grants`, since one more there
-- would break the prepared statements of replicas that are yet to be upgraded.
CREATE TABLE used_tokens (
    grant_id    TEXT PRIMARY KEY REFERENCES grants (id) ON DELETE CASCADE,
    generation  BIGINT NOT NULL,
    digest      TEXT NOT NULL
);
