-- Users' JSON is in `json` or `bytea` columns, never `jsonb`, which reorders keys and refuses NUL.
-- `seq` columns order lists and are their cursors.

-- Every kind of definition, accounts included.
CREATE TABLE definitions (
    id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    kind text NOT NULL,
    name text NOT NULL,
    owner_id uuid NOT NULL REFERENCES definitions,
    spec json NOT NULL,
    version integer NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    deleted_at timestamptz,
    UNIQUE (kind, name)
);
CREATE UNIQUE INDEX account_names ON definitions (name) WHERE kind IN ('user', 'service-account');

-- Never changed, so a run can keep the definition that it started with.
CREATE TABLE definition_revisions (
    definition_id uuid NOT NULL REFERENCES definitions,
    version integer NOT NULL,
    spec json NOT NULL,
    PRIMARY KEY (definition_id, version)
);

-- What each definition refers to now.
CREATE TABLE definition_references (
    definition_id uuid NOT NULL REFERENCES definitions,
    target_id uuid NOT NULL REFERENCES definitions,
    PRIMARY KEY (definition_id, target_id)
);
CREATE INDEX ON definition_references (target_id);

CREATE TABLE component_versions (
    component_id uuid NOT NULL REFERENCES definitions,
    number bigint NOT NULL,
    source bytea NOT NULL,
    is_active boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (component_id, number)
);
CREATE UNIQUE INDEX ON component_versions (component_id) WHERE is_active;

-- By a hash of the requirements that were locked.
CREATE TABLE dependency_locks (
    digest bytea PRIMARY KEY,
    lock text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

WITH account AS (
    INSERT INTO definitions (id, kind, name, owner_id, spec)
    SELECT id, 'service-account', 'stepwell-jobs', id,
        '{"kind":"ServiceAccount","name":"stepwell-jobs","description":"Built in. Jobs run as this account unless told otherwise."}'
    FROM gen_random_uuid() AS id
    RETURNING id, version, spec
)
INSERT INTO definition_revisions SELECT * FROM account;

CREATE TABLE api_keys (
    id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    account_id uuid NOT NULL REFERENCES definitions,
    hash bytea NOT NULL UNIQUE,
    prefix text NOT NULL,
    description json,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz,
    -- Requests a minute.
    rate_limit integer
);

-- Each request of a limited key moves `paid_until` on by its share of a minute.
CREATE UNLOGGED TABLE key_usage (
    key_id uuid PRIMARY KEY REFERENCES api_keys,
    paid_until timestamptz NOT NULL
);
CREATE INDEX ON api_keys (account_id, seq);

-- A deleted secret keeps its row, so that setting it again cannot change its owner.
CREATE TABLE secrets (
    name text PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    owner_id uuid REFERENCES definitions,
    sealed bytea,
    key_id text,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE audit_log (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    detail json NOT NULL
);
CREATE INDEX ON audit_log (target, seq);
CREATE INDEX ON audit_log (actor, seq);

-- Inputs, outputs and results. One that holds a secret is kept whole in `sealed`, and `shown`
-- is then a masked copy.
CREATE TABLE payloads (
    id uuid PRIMARY KEY,
    execution_id uuid NOT NULL,
    shown bytea NOT NULL,
    sealed bytea,
    key_id text,
    CHECK ((sealed IS NULL) = (key_id IS NULL))
);
CREATE INDEX ON payloads (execution_id);
CREATE INDEX ON payloads (key_id) WHERE key_id IS NOT NULL;

-- The columns that runs, jobs, deliveries and events share. It is copied, and then dropped.
CREATE TABLE execution (
    id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    definition_id uuid,
    status text NOT NULL DEFAULT 'PENDING'
        CHECK (status IN ('PENDING', 'PROCESSING', 'FINISHED', 'ERROR', 'CANCELLED', 'EXPIRED')),
    initiator_id uuid,
    cause_type text NOT NULL,
    cause_id uuid,
    depth integer NOT NULL,
    -- A hash of the Idempotency-Key with the caller and definition, or of a workflow's identity.
    start_key bytea UNIQUE,
    request_hash bytea,
    workflow_id text NOT NULL,
    -- The W3C trace context in which it was accepted.
    trace text NOT NULL,
    -- False until the reconciler has seen the workflow. It matters only while a row is PENDING.
    is_dispatched boolean NOT NULL DEFAULT false,
    input_id uuid,
    error json,
    created_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz,
    CHECK ((finished_at IS NULL) = (status IN ('PENDING', 'PROCESSING')))
);
CREATE INDEX ON execution (definition_id, seq);
CREATE INDEX ON execution (status, seq);
CREATE INDEX ON execution (workflow_id) WHERE finished_at IS NULL;
CREATE INDEX ON execution (seq) WHERE status = 'PENDING' AND NOT is_dispatched;

CREATE TABLE runs (
    LIKE execution INCLUDING ALL,
    definition_version integer NOT NULL,
    executor_id uuid NOT NULL REFERENCES definitions,
    input_source text NOT NULL CHECK (input_source IN ('explicit', 'demo')),
    nominal_time timestamptz,
    -- The secrets that its code has read.
    secret_names text[] NOT NULL DEFAULT '{}',
    saved_version integer,
    -- Shared with its retries and the runs that it calls, which may use its payloads and files.
    root_id uuid NOT NULL,
    retry_of uuid,
    -- What its steps' idempotency keys are made from.
    identity uuid NOT NULL,
    -- A hash of the concurrency key. The run holds a slot from `granted_at` until it ends.
    bucket bytea,
    bucket_key json,
    bucket_limit integer,
    granted_at timestamptz,
    -- Those of the runs that are waiting for this one.
    buckets_above bytea[] NOT NULL DEFAULT '{}',
    CHECK (status <> 'PROCESSING' OR bucket IS NULL OR granted_at IS NOT NULL),
    FOREIGN KEY (definition_id, definition_version) REFERENCES definition_revisions
);

CREATE INDEX ON runs (root_id, identity);
CREATE INDEX ON runs (bucket, created_at, seq)
    WHERE bucket IS NOT NULL AND granted_at IS NULL AND finished_at IS NULL;
CREATE INDEX ON runs (bucket) WHERE granted_at IS NOT NULL AND finished_at IS NULL;

CREATE TABLE run_steps (
    run_id uuid NOT NULL REFERENCES runs ON DELETE CASCADE,
    path text NOT NULL,
    step_id text NOT NULL,
    type text NOT NULL,
    status text NOT NULL
        CHECK (status IN ('PROCESSING', 'WAITING', 'FINISHED', 'ERROR', 'CANCELLED', 'SKIPPED')),
    input_ids uuid[] NOT NULL,
    output_ids uuid[] NOT NULL DEFAULT '{}',
    branch text,
    is_live boolean NOT NULL DEFAULT false,
    skip_reason text,
    error json,
    warnings json NOT NULL DEFAULT '[]',
    detail json NOT NULL DEFAULT '{}',
    started_at timestamptz,
    finished_at timestamptz,
    -- What it needs in order to go on after a wait.
    state json NOT NULL DEFAULT '{}',
    has_acted boolean NOT NULL DEFAULT false,
    reused boolean NOT NULL DEFAULT false,
    -- Only the holder of `token` may finish the step, or write the steps inside it.
    token uuid,
    lease_until timestamptz,
    claims integer NOT NULL DEFAULT 0,
    PRIMARY KEY (run_id, path, step_id),
    CHECK ((skip_reason IS NOT NULL) = (status = 'SKIPPED')),
    CHECK (status <> 'PROCESSING' OR token IS NOT NULL)
);

-- What steps wait for, other than time: an event, a decision, or a run or job that they started.
CREATE TABLE run_waits (
    id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    run_id uuid NOT NULL REFERENCES runs ON DELETE CASCADE,
    address text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('event', 'approval', 'run', 'job')),
    -- The event that came, or the run or job.
    subject_id uuid,
    event_type text,
    -- The paths to match, and a hash of their values.
    event_paths text,
    event_digest bytea,
    events_since timestamptz,
    -- Those that have ended the waits which this one follows.
    events_used uuid[],
    approver_ids uuid[],
    -- An event's filter, or what approvers are asked.
    request json,
    decision json,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    ended_at timestamptz
);
CREATE INDEX ON run_waits (run_id, subject_id);
CREATE INDEX ON run_waits (subject_id) WHERE subject_id IS NOT NULL;
CREATE INDEX ON run_waits (event_type, event_paths, event_digest) WHERE ended_at IS NULL;
CREATE INDEX ON run_waits (seq) WHERE kind = 'approval' AND ended_at IS NULL;

-- A job that is PENDING and not yet due is shown as SCHEDULED.
CREATE TABLE jobs (
    LIKE execution INCLUDING ALL,
    version integer NOT NULL DEFAULT 1,
    root_id uuid NOT NULL,
    parent_id uuid,
    attempt integer NOT NULL,
    scheduled_for timestamptz NOT NULL,
    nominal_time timestamptz NOT NULL,
    start_by timestamptz,
    -- From a schedule or an event. Otherwise the template's is read when the job runs.
    template_input json,
    -- Set while its workflow may not have heard of a change.
    wake_wanted_at timestamptz,
    -- A hash of the concurrency key. The job holds a slot from `granted_at` until it ends.
    key_hash bytea,
    bypasses_bucket boolean NOT NULL DEFAULT false,
    bucket bytea GENERATED ALWAYS AS (CASE WHEN NOT bypasses_bucket THEN key_hash END) STORED,
    bucket_key json,
    bucket_limit integer,
    bucket_ttl double precision,
    granted_at timestamptz,
    executor_id uuid REFERENCES definitions,
    component_id uuid,
    component_version bigint,
    token uuid,
    lease_until timestamptz,
    heartbeat_at timestamptz,
    progress json,
    -- How it is to end, once its worker has stopped it.
    stop_request json,
    is_measured boolean NOT NULL DEFAULT false,
    result_id uuid,
    hide_request boolean NOT NULL,
    hide_response boolean NOT NULL DEFAULT false,
    deleted_at timestamptz,
    FOREIGN KEY (definition_id) REFERENCES definitions,
    FOREIGN KEY (component_id, component_version) REFERENCES component_versions,
    CHECK (status <> 'PROCESSING' OR token IS NOT NULL),
    CHECK (status <> 'PROCESSING' OR bucket IS NULL OR granted_at IS NOT NULL),
    CHECK (NOT hide_request OR input_id IS NULL),
    CHECK (NOT hide_response OR result_id IS NULL)
);
CREATE INDEX ON jobs (root_id, seq);
CREATE INDEX ON jobs (parent_id, seq) WHERE parent_id IS NOT NULL;
CREATE INDEX ON jobs (wake_wanted_at) WHERE wake_wanted_at IS NOT NULL;
CREATE INDEX ON jobs (start_by) WHERE status = 'PENDING' AND start_by IS NOT NULL;
CREATE INDEX bucket_waiters ON jobs (bucket, scheduled_for, seq)
    WHERE bucket IS NOT NULL AND granted_at IS NULL AND finished_at IS NULL;
CREATE INDEX bucket_holders ON jobs (bucket) WHERE granted_at IS NOT NULL AND finished_at IS NULL;

CREATE TABLE hidden_inputs (
    job_id uuid PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    sealed bytea NOT NULL,
    key_id text NOT NULL
);

CREATE TABLE idempotency_markers (
    digest bytea PRIMARY KEY,
    token uuid,
    sealed bytea,
    key_id text,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON idempotency_markers (expires_at);
CREATE INDEX ON idempotency_markers (key_id);

CREATE TABLE job_logs (
    job_id uuid NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number bigint NOT NULL,
    at timestamptz NOT NULL,
    stream text NOT NULL,
    text bytea NOT NULL,
    PRIMARY KEY (job_id, number)
);

-- `input_id` is the masked request, and `sealed` the one that is sent.
CREATE TABLE deliveries (
    LIKE execution INCLUDING ALL,
    executor_id uuid NOT NULL REFERENCES definitions,
    host text NOT NULL,
    method text NOT NULL,
    url text NOT NULL,
    metadata json NOT NULL,
    message_id uuid NOT NULL,
    max_retries integer NOT NULL,
    keep_request boolean NOT NULL,
    sealed bytea,
    key_id text,
    attempt_count integer NOT NULL DEFAULT 0,
    next_attempt_at timestamptz NOT NULL DEFAULT now(),
    token uuid,
    lease_until timestamptz,
    deleted_at timestamptz
);
CREATE INDEX ON deliveries (host, seq);
CREATE INDEX ON deliveries (key_id);

-- `input_id` is the message. An event has no workflow of its own, and acts as nobody.
CREATE TABLE events (
    LIKE execution INCLUDING ALL,
    executor_id uuid CHECK (executor_id IS NULL),
    type text NOT NULL,
    metadata json NOT NULL,
    search bigint[] NOT NULL,
    message_size integer NOT NULL,
    replay_of uuid
);
CREATE INDEX ON events (type, seq);
CREATE INDEX ON events (type, created_at);
CREATE INDEX ON events USING gin (search);
CREATE INDEX ON events (replay_of) WHERE replay_of IS NOT NULL;

-- What an event has at the paths that some wait matches on.
CREATE TABLE event_digests (
    paths text NOT NULL,
    event_id uuid NOT NULL REFERENCES events ON DELETE CASCADE,
    digest bytea NOT NULL,
    PRIMARY KEY (event_id, paths)
);
CREATE INDEX ON event_digests (digest);

DROP TABLE execution;

CREATE TABLE notification_preferences (
    account_id uuid PRIMARY KEY REFERENCES definitions,
    system_messages boolean NOT NULL,
    email boolean NOT NULL,
    intermediate_attempts text NOT NULL CHECK (intermediate_attempts IN ('final', 'digest', 'every'))
);

-- Those that are yet to be sent. An open one is a digest that still takes failures.
CREATE TABLE notices (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    account_id uuid NOT NULL REFERENCES definitions,
    channel text NOT NULL CHECK (channel IN ('system', 'email')),
    -- One run, or one or more jobs.
    job_ids uuid[] NOT NULL,
    run_id uuid,
    failures integer NOT NULL DEFAULT 1,
    is_digest boolean NOT NULL,
    is_open boolean NOT NULL
);
CREATE UNIQUE INDEX ON notices (account_id, channel) WHERE is_open;

CREATE TABLE system_messages (
    id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    account_id uuid NOT NULL REFERENCES definitions,
    job_ids uuid[] NOT NULL,
    run_id uuid,
    subject text NOT NULL,
    body json NOT NULL,
    link text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    read_at timestamptz
);
CREATE INDEX ON system_messages (account_id, seq);

-- Work of Stepwell's own that is yet to be done. `generation` counts how often it was asked for.
CREATE TABLE errands (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    kind text NOT NULL,
    subject uuid NOT NULL,
    argument json,
    due_at timestamptz NOT NULL,
    generation integer NOT NULL DEFAULT 1,
    failures integer NOT NULL DEFAULT 0,
    checked_at timestamptz,
    UNIQUE (kind, subject)
);
CREATE INDEX ON errands (due_at);

-- `rule` is null while the definition calls for no Temporal Schedule.
CREATE TABLE timers (
    definition_id uuid PRIMARY KEY REFERENCES definitions,
    seq bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    rule text,
    is_paused boolean NOT NULL,
    active_since timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE firings (
    id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    definition_id uuid NOT NULL REFERENCES timers,
    nominal_time timestamptz NOT NULL,
    origin text NOT NULL CHECK (origin IN ('schedule', 'manual', 'backfill')),
    outcome json NOT NULL,
    start_key bytea UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON firings (definition_id, seq);
CREATE UNIQUE INDEX ON firings (definition_id, nominal_time) WHERE origin <> 'manual';

CREATE TABLE subscriptions (
    definition_id uuid PRIMARY KEY REFERENCES definitions,
    type text NOT NULL
);
CREATE INDEX ON subscriptions (type);

-- With no outcome, the event is waiting in a group.
CREATE TABLE event_targets (
    event_id uuid NOT NULL REFERENCES events ON DELETE CASCADE,
    subscription_id uuid NOT NULL REFERENCES definitions,
    target text NOT NULL,
    outcome json,
    group_id uuid,
    PRIMARY KEY (event_id, subscription_id)
);
CREATE INDEX ON event_targets (group_id) WHERE group_id IS NOT NULL;

CREATE TABLE event_groups (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    subscription_id uuid NOT NULL REFERENCES definitions,
    key bytea NOT NULL,
    is_batch boolean NOT NULL,
    is_open boolean NOT NULL DEFAULT true,
    size integer NOT NULL DEFAULT 1,
    bytes bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX ON event_groups (subscription_id, key, is_batch) WHERE is_open;

CREATE TABLE delivery_attempts (
    delivery_id uuid NOT NULL REFERENCES deliveries ON DELETE CASCADE,
    number integer NOT NULL,
    attempt json NOT NULL,
    PRIMARY KEY (delivery_id, number)
);

CREATE TABLE storage_entries (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    seq bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    path text COLLATE "C" NOT NULL UNIQUE,
    owner_id uuid NOT NULL REFERENCES definitions,
    version bigint NOT NULL DEFAULT 1,
    expires_at timestamptz,
    deleted_at timestamptz
);

CREATE TABLE storage_versions (
    id uuid PRIMARY KEY,
    entry_id uuid NOT NULL REFERENCES storage_entries,
    number bigint NOT NULL,
    size bigint NOT NULL,
    sha256 text NOT NULL,
    mime_type text NOT NULL,
    metadata json NOT NULL,
    statistics json,
    start_key bytea UNIQUE,
    cause_type text NOT NULL,
    cause_id uuid,
    depth integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (entry_id, number)
);
CREATE INDEX ON storage_versions (cause_id) WHERE cause_id IS NOT NULL;

CREATE TABLE hooks (
    definition_id uuid PRIMARY KEY REFERENCES definitions,
    address text NOT NULL UNIQUE,
    sealed bytea NOT NULL,
    key_id text NOT NULL,
    capture_until timestamptz,
    capture_by text,
    subscription json,
    cursor json,
    polled_at timestamptz,
    error json,
    drop_count bigint NOT NULL DEFAULT 0,
    polling_since timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE dropped_deliveries (
    definition_id uuid NOT NULL REFERENCES hooks,
    slot integer NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    detail json NOT NULL,
    PRIMARY KEY (definition_id, slot)
);

CREATE TABLE polled_items (
    definition_id uuid NOT NULL REFERENCES hooks,
    digest bytea NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (definition_id, digest)
);
CREATE INDEX ON polled_items (definition_id, seen_at);
