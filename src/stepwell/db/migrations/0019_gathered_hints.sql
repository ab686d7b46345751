-- The processes that gather hints. Each holds the advisory lock (20, id) while it is connected, so
-- a row whose lock is free tells of a process that may have taken hints with it.
CREATE TABLE announcers (id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (CYCLE));

-- Transactions that notify take turns to commit. So a session that gathers hints is only told of
-- the change, in a message of the level INFO, which no setting holds back. Its process notifies later.
-- Any other session notifies "TRANSACTION KIND ID" on commit.
CREATE OR REPLACE FUNCTION announce(kind text, id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    hint text := kind || ' ' || id;
BEGIN
    IF current_setting('stepwell.gathers_hints', true) IS DISTINCT FROM 'on' THEN
        PERFORM pg_notify('stepwell_changed', pg_current_xact_id()::text || ' ' || hint);
    ELSIF current_setting('stepwell.last_hint', true) IS DISTINCT FROM hint THEN
        -- The many steps that one transaction records are one message.
        hint := set_config('stepwell.last_hint', hint, true);
        RAISE INFO USING ERRCODE = 'SW001', MESSAGE = hint;
    END IF;
END $$;

CREATE TRIGGER announce_end AFTER UPDATE OF finished_at ON runs
    FOR EACH ROW WHEN (OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL)
    EXECUTE FUNCTION announce_row('ended', 'id');
CREATE TRIGGER announce_end AFTER UPDATE OF finished_at ON jobs
    FOR EACH ROW WHEN (OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL)
    EXECUTE FUNCTION announce_row('ended', 'id');
CREATE TRIGGER announce_end AFTER UPDATE OF finished_at ON deliveries
    FOR EACH ROW WHEN (OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL)
    EXECUTE FUNCTION announce_row('ended', 'id');
CREATE TRIGGER announce_end AFTER UPDATE OF finished_at ON events
    FOR EACH ROW WHEN (OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL)
    EXECUTE FUNCTION announce_row('ended', 'id');
