-- Purging goes through each table oldest first, and reads nothing that is young enough to stay.
CREATE INDEX ON events (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX ON backlog_items (created_at, seq) WHERE status = 'DONE';
CREATE INDEX ON firings (created_at);
CREATE INDEX ON system_messages (created_at);
CREATE INDEX ON audit_log (at);
CREATE INDEX ON credit_entries (created_at);
