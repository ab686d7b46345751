CREATE TABLE passwords (
    account_id uuid PRIMARY KEY REFERENCES definitions,
    hash text NOT NULL
);

-- Browsers' sessions, and the one-time links that are exchanged for one. By a hash of the token.
CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    account_id uuid NOT NULL REFERENCES definitions,
    is_link boolean NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (account_id);
CREATE INDEX ON sessions (expires_at);

-- How many wrong passwords were tried, by a hash of who tried them or whose they were to be.
CREATE TABLE password_attempts (
    digest bytea PRIMARY KEY,
    attempts integer NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON password_attempts (expires_at);

-- Announces "TRANSACTION KIND ID" on commit. PostgreSQL drops a transaction's repeats of one text.
CREATE FUNCTION announce(kind text, id text) RETURNS void LANGUAGE sql
RETURN pg_notify('stepwell_changed', pg_current_xact_id()::text || ' ' || kind || ' ' || id);

-- Its arguments are the kind, and the column that holds the id.
CREATE FUNCTION announce_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN NEW := OLD; END IF;
    CASE TG_ARGV[1]
        WHEN 'id' THEN PERFORM announce(TG_ARGV[0], NEW.id::text);
        WHEN 'run_id' THEN PERFORM announce(TG_ARGV[0], NEW.run_id::text);
        WHEN 'definition_id' THEN PERFORM announce(TG_ARGV[0], NEW.definition_id::text);
        WHEN 'component_id' THEN PERFORM announce(TG_ARGV[0], NEW.component_id::text);
        WHEN 'account_id' THEN PERFORM announce(TG_ARGV[0], NEW.account_id::text);
        WHEN 'event_id' THEN PERFORM announce(TG_ARGV[0], NEW.event_id::text);
        WHEN 'entry_id' THEN PERFORM announce(TG_ARGV[0], NEW.entry_id::text);
        WHEN 'home_id' THEN PERFORM announce(TG_ARGV[0], NEW.home_id::text);
        WHEN 'name' THEN PERFORM announce(TG_ARGV[0], NEW.name);
        WHEN 'seq' THEN PERFORM announce(TG_ARGV[0], NEW.seq::text);
    END CASE;
    RETURN NULL;
END $$;

CREATE FUNCTION announce_logs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM announce('job', job_id::text) FROM lines GROUP BY job_id;
    RETURN NULL;
END $$;

-- Transactions that announce take turns to commit. So the busy tables name the columns that people
-- see, and nothing is announced for a lease's renewal, or for the steps inside a loop.
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF status, granted_at ON runs
    FOR EACH ROW EXECUTE FUNCTION announce_row('run', 'id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF status, detail ON run_steps
    FOR EACH ROW WHEN (NEW.path = '') EXECUTE FUNCTION announce_row('run', 'run_id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF ended_at ON run_waits
    FOR EACH ROW WHEN (NEW.kind = 'approval') EXECUTE FUNCTION announce_row('approval', 'id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF version, granted_at ON jobs
    FOR EACH ROW EXECUTE FUNCTION announce_row('job', 'id');
CREATE TRIGGER announce_progress AFTER UPDATE OF progress ON jobs
    FOR EACH ROW WHEN (OLD.progress::text IS DISTINCT FROM NEW.progress::text)
    EXECUTE FUNCTION announce_row('job', 'id');
CREATE TRIGGER announce AFTER INSERT ON job_logs REFERENCING NEW TABLE AS lines
    FOR EACH STATEMENT EXECUTE FUNCTION announce_logs();
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF status, deleted_at ON deliveries
    FOR EACH ROW EXECUTE FUNCTION announce_row('delivery', 'id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF status ON events
    FOR EACH ROW EXECUTE FUNCTION announce_row('event', 'id');
CREATE TRIGGER announce AFTER UPDATE OF outcome ON event_targets
    FOR EACH ROW EXECUTE FUNCTION announce_row('event', 'event_id');

CREATE TRIGGER announce AFTER INSERT OR UPDATE ON definitions
    FOR EACH ROW EXECUTE FUNCTION announce_row('definition', 'id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON component_versions
    FOR EACH ROW EXECUTE FUNCTION announce_row('definition', 'component_id');
CREATE TRIGGER announce AFTER INSERT ON automation_versions
    FOR EACH ROW EXECUTE FUNCTION announce_row('definition', 'definition_id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON version_aliases
    FOR EACH ROW EXECUTE FUNCTION announce_row('definition', 'definition_id');
CREATE TRIGGER announce AFTER UPDATE OF is_paused ON timers
    FOR EACH ROW EXECUTE FUNCTION announce_row('definition', 'definition_id');
CREATE TRIGGER announce AFTER UPDATE OF address, sealed, capture_until, error ON hooks
    FOR EACH ROW WHEN (
        (OLD.address, OLD.sealed, OLD.capture_until, OLD.error::text)
        IS DISTINCT FROM (NEW.address, NEW.sealed, NEW.capture_until, NEW.error::text)
    ) EXECUTE FUNCTION announce_row('definition', 'definition_id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON firings
    FOR EACH ROW EXECUTE FUNCTION announce_row('firing', 'definition_id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON dropped_deliveries
    FOR EACH ROW EXECUTE FUNCTION announce_row('drop', 'definition_id');

CREATE TRIGGER announce AFTER UPDATE ON storage_entries
    FOR EACH ROW EXECUTE FUNCTION announce_row('storage', 'id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON storage_versions
    FOR EACH ROW EXECUTE FUNCTION announce_row('storage', 'entry_id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON files
    FOR EACH ROW WHEN (NEW.home = 'project') EXECUTE FUNCTION announce_row('file', 'home_id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON system_messages
    FOR EACH ROW EXECUTE FUNCTION announce_row('message', 'id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF updated_at, sealed ON secrets
    FOR EACH ROW EXECUTE FUNCTION announce_row('secret', 'name');
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON api_keys
    FOR EACH ROW EXECUTE FUNCTION announce_row('key', 'account_id');
-- Whatever ends a session is in the audit log too, which wakes its stream to find that out.
CREATE TRIGGER announce AFTER INSERT ON audit_log
    FOR EACH ROW EXECUTE FUNCTION announce_row('audit', 'seq');

-- For the overview, which counts from the first three alone.
CREATE INDEX ON runs (finished_at) INCLUDE (status, definition_id, started_at)
    WHERE finished_at IS NOT NULL;
CREATE INDEX ON jobs (finished_at) INCLUDE (status, definition_id, started_at)
    WHERE finished_at IS NOT NULL;
CREATE INDEX ON deliveries (finished_at) INCLUDE (status, host, initiator_id, started_at)
    WHERE finished_at IS NOT NULL;
CREATE INDEX ON runs (finished_at) INCLUDE (definition_id) WHERE status IN ('ERROR', 'EXPIRED');
CREATE INDEX ON jobs (finished_at) INCLUDE (definition_id)
    WHERE status IN ('ERROR', 'EXPIRED') AND deleted_at IS NULL;
CREATE INDEX ON deliveries (finished_at) INCLUDE (host, initiator_id)
    WHERE status IN ('ERROR', 'EXPIRED') AND deleted_at IS NULL;

-- For the lists' filters.
CREATE INDEX ON jobs (cause_type, seq);
CREATE INDEX ON jobs (created_at);
CREATE INDEX ON events (created_at);
CREATE INDEX ON jobs (seq) WHERE deleted_at IS NOT NULL;
CREATE INDEX ON deliveries (seq) WHERE deleted_at IS NOT NULL;
