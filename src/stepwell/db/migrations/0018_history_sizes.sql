-- The size of history, once an hour for a week, from which its growth is told.
CREATE TABLE history_sizes (
    measured_at timestamptz PRIMARY KEY,
    database_bytes bigint NOT NULL,
    file_bytes bigint NOT NULL
);
