-- The time by which rows are aged. It follows the gateway's clock, but does not jump ahead with it.
ALTER TABLE audit_head ADD COLUMN clock BIGINT NOT NULL DEFAULT 0;
UPDATE audit_head SET clock = COALESCE((SELECT last_at FROM audit_blocks ORDER BY id DESC LIMIT 1), 0);
