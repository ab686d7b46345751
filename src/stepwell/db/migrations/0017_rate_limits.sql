-- The recent requests under each rate limit, numbered in the order of their turns.
CREATE TABLE rate_turns (
    key bytea NOT NULL,
    number bigint NOT NULL,
    -- The latest time at which the service can have seen the request. It lies ahead until the
    -- worker reports on it.
    seen_by timestamptz NOT NULL,
    -- The longest span of the limits that share the key, after which the row counts for none.
    span interval NOT NULL,
    -- The place in the queue from which the turn was taken.
    place bigint NOT NULL,
    PRIMARY KEY (key, number)
);

-- Who waits for a turn. A run has one place under a limit, however many of its requests wait.
CREATE TABLE rate_queue (
    waiter_id uuid NOT NULL,
    key bytea NOT NULL,
    share_key text NOT NULL,
    -- The lowest goes first. The places of one share lie the further apart, the lower its priority.
    place bigint NOT NULL,
    due_at timestamptz NOT NULL,
    PRIMARY KEY (waiter_id, key)
);
CREATE INDEX rate_queue_by_due ON rate_queue (key, due_at);

-- The destinations that have asked a run to pause. A host may be a secret, so this is its digest.
CREATE TABLE run_pauses (
    run_id uuid NOT NULL REFERENCES runs ON DELETE CASCADE,
    destination bytea NOT NULL,
    ends_at timestamptz NOT NULL,
    PRIMARY KEY (run_id, destination)
);
