-- Why the steps that called a run forbid it AI steps, if they do.
ALTER TABLE runs ADD bars_agents text;

-- One row for each recorded model response. It outlives the run's history.
CREATE TABLE credit_entries (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id uuid NOT NULL REFERENCES definitions,
    run_id uuid NOT NULL,
    address text NOT NULL,
    request integer NOT NULL,
    definition_id uuid NOT NULL REFERENCES definitions,
    agent text NOT NULL,
    model text NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    credits bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (run_id, address, request) INCLUDE (credits)
);
CREATE INDEX ON credit_entries (account_id, seq);

-- The entries added up, so that a budget's check does not grow with them.
CREATE TABLE credit_days (
    account_id uuid NOT NULL REFERENCES definitions,
    day date NOT NULL,
    definition_id uuid NOT NULL REFERENCES definitions,
    agent text NOT NULL,
    model text NOT NULL,
    requests bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    credits bigint NOT NULL,
    PRIMARY KEY (account_id, day, definition_id, agent, model)
);

-- Every item that a for_each with maxItems was given. Its payloads belong to the automation.
CREATE TABLE backlog_items (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    definition_id uuid NOT NULL REFERENCES definitions,
    step text NOT NULL,
    status text NOT NULL DEFAULT 'WAITING' CHECK (status IN ('WAITING', 'HELD', 'DONE')),
    item_id uuid NOT NULL,
    names_id uuid NOT NULL,
    added_by uuid NOT NULL,
    -- `source` is the same for a step in a run and its retries, and `batch` too if its items are.
    source uuid NOT NULL,
    batch uuid NOT NULL,
    -- The source, batch, run and address of the step that took it last, and its index there.
    taker_source uuid,
    taker_batch uuid,
    taker_run_id uuid,
    taker_address text,
    position integer,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON backlog_items (definition_id, step, seq) WHERE status = 'WAITING';
CREATE INDEX ON backlog_items (source, batch);
CREATE INDEX ON backlog_items (taker_source) WHERE taker_source IS NOT NULL;
CREATE INDEX ON backlog_items (taker_run_id) WHERE taker_run_id IS NOT NULL;
CREATE INDEX ON backlog_items (names_id);
