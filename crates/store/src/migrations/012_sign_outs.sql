-- The sessions in the pages that were ended before their time. Sessions are sealed, and not stored.
CREATE TABLE sign_outs (
    -- Digests of the key or person that signed in, and of the session's secret.
    holder   TEXT NOT NULL,
    session  TEXT NOT NULL,
    -- When the session would have ended by itself.
    ends_at  BIGINT NOT NULL,
    PRIMARY KEY (holder, session)
);
