-- Purging asks of each old run whether its items are still in use.
CREATE INDEX ON backlog_items (added_by);
