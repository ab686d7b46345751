-- One open row for each subject and cause. The subject is a definition, the host that outbound
-- webhooks go to, or one of the reconciler's repairs.
CREATE TABLE incidents (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    seq bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    kind text NOT NULL,
    name text NOT NULL,
    cause text NOT NULL,
    error json NOT NULL,
    count bigint NOT NULL DEFAULT 1,
    opened_at timestamptz NOT NULL DEFAULT now(),
    last_at timestamptz NOT NULL DEFAULT now(),
    resolved_at timestamptz,
    resolved_by text,
    -- The execution that opened or resolved it, if one did, so that its events go on that chain.
    parent_id uuid,
    announced text CHECK (announced IN ('opened', 'resolved')),
    CHECK (resolved_by IS NULL OR resolved_at IS NOT NULL)
);
CREATE UNIQUE INDEX ON incidents (kind, name, cause) WHERE resolved_at IS NULL;
CREATE INDEX ON incidents (resolved_at) WHERE resolved_at IS NOT NULL;
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF count, resolved_at ON incidents
    FOR EACH ROW EXECUTE FUNCTION announce_row('incident', 'id');

ALTER TABLE notices ADD incident_id uuid;
ALTER TABLE system_messages ADD incident_id uuid;

-- What lies behind an execution: `root`, `through` and `failures`. It is null for a chain's first.
ALTER TABLE runs ADD chain json;
ALTER TABLE jobs ADD chain json;
ALTER TABLE deliveries ADD chain json;
ALTER TABLE events ADD chain json;

-- How often the chains from one root have come back to a definition that they had passed through.
CREATE TABLE cycle_counts (
    root_id uuid PRIMARY KEY,
    reentries integer NOT NULL DEFAULT 1,
    last_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON cycle_counts (last_at);

-- How each of the reconciler's repairs stands. Its `cursor` is where the next round goes on.
CREATE TABLE repairs (
    name text PRIMARY KEY,
    cursor json,
    failures integer NOT NULL DEFAULT 0,
    succeeded_at timestamptz NOT NULL DEFAULT now()
);
