-- What replicas have counted against rate limits. Empty on SQLite. Times are microseconds, by the
-- database's clock.
CREATE TABLE limit_rates (
    -- A hash of what the limit says.
    quota       BIGINT NOT NULL,
    -- Empty if users share the count.
    holder      TEXT NOT NULL,
    -- When the allowance is whole again.
    whole_at    BIGINT NOT NULL,
    -- What the last write added to that.
    added       BIGINT NOT NULL,
    changed_at  BIGINT NOT NULL,
    PRIMARY KEY (quota, holder)
);
CREATE INDEX limit_rates_by_change ON limit_rates (changed_at);

CREATE TABLE limit_flights (
    replica     BIGINT PRIMARY KEY,
    -- Its calls in flight for each count, as JSON.
    calls       TEXT NOT NULL,
    expires_at  BIGINT NOT NULL
);
