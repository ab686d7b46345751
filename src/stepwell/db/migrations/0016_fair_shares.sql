-- A share is the work of one definition, destination or type of event. `is_queued` marks a row that
-- gets its workflow only once its share has fewer that are yet to begin, and `is_in_lane` one whose
-- next piece of work waits in Temporal for a worker at which its share has room.
ALTER TABLE runs
    ADD share_key text,
    ADD priority text NOT NULL DEFAULT 'normal',
    ADD is_queued boolean NOT NULL DEFAULT false,
    ADD is_in_lane boolean NOT NULL DEFAULT false;
ALTER TABLE jobs
    ADD share_key text,
    ADD priority text NOT NULL DEFAULT 'normal',
    ADD is_queued boolean NOT NULL DEFAULT false,
    ADD is_in_lane boolean NOT NULL DEFAULT false;
ALTER TABLE deliveries
    ADD share_key text,
    ADD priority text NOT NULL DEFAULT 'normal',
    ADD is_queued boolean NOT NULL DEFAULT false,
    ADD is_in_lane boolean NOT NULL DEFAULT false;
ALTER TABLE events
    ADD share_key text,
    ADD priority text NOT NULL DEFAULT 'normal',
    ADD is_queued boolean NOT NULL DEFAULT false,
    ADD is_in_lane boolean NOT NULL DEFAULT false;

UPDATE deliveries SET share_key = substring(url FROM '//([^/?#]*)') WHERE finished_at IS NULL;

CREATE INDEX ON runs (share_key, is_queued, seq) WHERE status = 'PENDING';
CREATE INDEX ON runs (share_key, seq)
    WHERE is_queued AND status = 'PENDING' AND (bucket IS NULL OR granted_at IS NOT NULL);
CREATE INDEX ON jobs (share_key, is_queued, scheduled_for) WHERE status = 'PENDING';
CREATE INDEX ON jobs (share_key, seq)
    WHERE is_queued AND status = 'PENDING' AND (bucket IS NULL OR granted_at IS NOT NULL);
CREATE INDEX ON deliveries (share_key, is_queued, seq)
    WHERE status = 'PENDING' AND started_at IS NULL;
CREATE INDEX ON events (share_key, is_queued, seq) WHERE status = 'PENDING';

-- The task queues that hold the work of one share each, which every worker of the sort must poll.
CREATE TABLE lanes (
    queue text NOT NULL,
    share_key text NOT NULL,
    priority text NOT NULL,
    used_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (queue, share_key)
);

-- The workers that are in touch with PostgreSQL and Temporal. A worker takes `up_since` from those
-- that were up before it, so that is the end of the last outage.
CREATE TABLE workers (
    id uuid PRIMARY KEY,
    queues text[] NOT NULL,
    up_since timestamptz NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now()
);
