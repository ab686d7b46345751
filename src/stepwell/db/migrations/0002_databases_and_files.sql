-- Each Database definition has a table here, and nothing else does.
CREATE SCHEMA databases;

-- The files that steps pass by reference. A row's content never changes, so a copy is a new row
-- for the same blob. A blob is dropped when nothing here or in `storage_versions` names it.
CREATE TABLE files (
    id uuid PRIMARY KEY,
    seq bigint GENERATED ALWAYS AS IDENTITY,
    -- A project or a database, or the root of the run or job that made the file or the link.
    home text NOT NULL CHECK (home IN ('project', 'database', 'execution', 'link')),
    home_id uuid NOT NULL,
    path text COLLATE "C",
    name text NOT NULL,
    mime text NOT NULL,
    size bigint NOT NULL,
    blob_id uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- Set on a link, and on a file that its home has let go of.
    expires_at timestamptz,
    CHECK (home <> 'link' OR expires_at IS NOT NULL)
);
CREATE UNIQUE INDEX ON files (home_id, path) WHERE home = 'project' AND expires_at IS NULL;
CREATE INDEX ON files (home_id, path);
CREATE INDEX ON files (home_id, seq) WHERE expires_at IS NULL;
CREATE INDEX ON files (blob_id);
