-- `shown` and the JSON in `sealed` may now be zstd frames. A row with no size is from before that.
-- A large payload has a preview, and a layout by which a part of it can be read. One with a blob
-- is in file storage: `shown` is then empty, and `sealed` holds the key to the blob's second half.
ALTER TABLE payloads
    ADD size integer,
    ADD member_count integer,
    ADD preview bytea,
    ADD layout bytea,
    ADD blob_id uuid,
    ADD blob_size integer,
    ALTER shown SET STORAGE EXTERNAL,
    ALTER sealed SET STORAGE EXTERNAL;
CREATE INDEX ON payloads (blob_id) INCLUDE (blob_size) WHERE blob_id IS NOT NULL;

-- A large detail is a payload, and `detail` then holds only its small members.
ALTER TABLE run_steps ADD detail_id uuid;
WITH large AS MATERIALIZED (
    SELECT run_id, path, step_id, detail, gen_random_uuid() AS id FROM run_steps
    WHERE pg_column_size(detail) > 100 AND octet_length(detail::text) > 16384
), moved AS (
    INSERT INTO payloads (id, execution_id, shown)
    SELECT id, run_id, convert_to(detail::text, 'UTF8') FROM large
)
UPDATE run_steps s SET detail = '{}', detail_id = large.id FROM large
WHERE (s.run_id, s.path, s.step_id) = (large.run_id, large.path, large.step_id);

-- The marks that APIs and workers have lately found in their file storage. They share it if all
-- have found the same one. The nil UUID stands for storage that could not be reached.
CREATE TABLE storage_marks (
    role text NOT NULL CHECK (role IN ('api', 'worker')),
    mark uuid NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (role, mark)
);
