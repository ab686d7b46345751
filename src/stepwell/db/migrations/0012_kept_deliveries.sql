-- An automation's drops stand on shelves, each with bounds of its own, so that one sort cannot push
-- out another. `entries` and `bytes` count all that was ever put on a shelf.
CREATE TABLE drop_shelves (
    definition_id uuid NOT NULL REFERENCES hooks,
    shelf text NOT NULL CHECK (shelf IN ('junk', 'unverified', 'unwanted', 'held')),
    entries bigint NOT NULL,
    bytes bigint NOT NULL,
    PRIMARY KEY (definition_id, shelf)
);

-- A delivery as it arrived, or items of one page of a poll. Several drops may share it.
CREATE TABLE kept_arrivals (
    id uuid PRIMARY KEY,
    definition_id uuid NOT NULL REFERENCES hooks,
    shelf text NOT NULL,
    -- The shelf's counts: of entries with its last drop, and of bytes without it.
    last_entry bigint NOT NULL,
    bytes_before bigint NOT NULL,
    sealed bytea NOT NULL,
    key_id text NOT NULL,
    arrived_at timestamptz NOT NULL
);
CREATE INDEX ON kept_arrivals (definition_id, shelf, last_entry);
CREATE INDEX ON kept_arrivals (definition_id, shelf, bytes_before);
CREATE INDEX ON kept_arrivals (arrived_at);
CREATE INDEX ON kept_arrivals (key_id);
ALTER TABLE kept_arrivals ALTER sealed SET STORAGE EXTERNAL;

ALTER TABLE hooks
    DROP drop_count,
    -- Signed deliveries that have failed the check since one last passed it.
    ADD signature_failures integer NOT NULL DEFAULT 0,
    ADD signature_reported_at timestamptz;

ALTER TABLE dropped_deliveries
    DROP slot,
    ADD id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    ADD shelf text,
    -- Its place on the shelf.
    ADD entry bigint,
    -- Null if there is nothing to run: it was never kept, has been dealt with, or has aged out.
    ADD arrival_id uuid REFERENCES kept_arrivals ON DELETE SET NULL,
    -- Which of the arrival's items it is. Null stands for all of them.
    ADD position integer,
    -- That of its row in `polled_items`.
    ADD digest bytea,
    -- Whether it waits for an operator.
    ADD is_held boolean NOT NULL DEFAULT false,
    ADD resolution text CHECK (resolution IN ('REPLAYED', 'DUPLICATE', 'DISCARDED')),
    ADD run_ids uuid[] NOT NULL DEFAULT '{}',
    ADD stage text;

-- A reason may hold a NUL, which PostgreSQL's JSON operators refuse anywhere in a document.
UPDATE dropped_deliveries SET stage = substring(detail::text FROM '"stage": ?"(\w+)"');
UPDATE dropped_deliveries d SET shelf = placed.shelf, entry = placed.entry
FROM (
    SELECT id, shelf, row_number() OVER (PARTITION BY definition_id, shelf ORDER BY seq) AS entry
    FROM (
        SELECT id, definition_id, seq,
            CASE stage WHEN 'signature' THEN 'junk' ELSE 'unwanted' END AS shelf
        FROM dropped_deliveries
    ) AS shelved
) AS placed
WHERE placed.id = d.id;
INSERT INTO drop_shelves
SELECT definition_id, shelf, count(*), 0 FROM dropped_deliveries GROUP BY definition_id, shelf;

ALTER TABLE dropped_deliveries
    ALTER stage SET NOT NULL,
    ALTER shelf SET NOT NULL,
    ALTER entry SET NOT NULL,
    ALTER seq ADD GENERATED ALWAYS AS IDENTITY;
SELECT setval(pg_get_serial_sequence('dropped_deliveries', 'seq'), max(seq)) FROM dropped_deliveries;
CREATE INDEX ON dropped_deliveries (definition_id, seq);
CREATE INDEX ON dropped_deliveries (definition_id, shelf, entry);
CREATE INDEX ON dropped_deliveries (arrival_id) WHERE arrival_id IS NOT NULL;
CREATE INDEX ON dropped_deliveries (definition_id, digest)
    WHERE digest IS NOT NULL AND arrival_id IS NOT NULL;
CREATE INDEX ON dropped_deliveries (definition_id) WHERE is_held AND arrival_id IS NOT NULL;

-- What a purge leaves of a start that must not happen again. `key` is the `start_key` of an
-- execution or a firing, or a hash of a schedule with one of its times.
CREATE TABLE tombstones (
    key bytea PRIMARY KEY,
    request_hash bytea,
    started_id uuid NOT NULL,
    status text NOT NULL,
    purged_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tombstones (purged_at);
