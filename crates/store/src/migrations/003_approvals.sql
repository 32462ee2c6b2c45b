-- Calls that wait for a person. A row lasts only as long as its call waits.
CREATE TABLE approvals (
    id          TEXT PRIMARY KEY,
    -- Who calls what, and who may decide, as JSON.
    request     TEXT NOT NULL,
    -- Sealed.
    arguments   TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    -- As JSON; null until someone decides.
    verdict     TEXT
);
