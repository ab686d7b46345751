CREATE TABLE passwords (
    account_id uuid PRIMARY KEY REFERENCES definitions,
    hash text NOT NULL
);

-- Browsers' sessions, and the one-time links that are exchanged for one. By a hash of the token.
CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    account_id uuid NOT NULL REFERENCES definitions,
    is_link boolean NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (account_id);
CREATE INDEX ON sessions (expires_at);

-- How many wrong passwords were tried, by a hash of who tried them or whose they were to be.
CREATE TABLE password_attempts (
    digest bytea PRIMARY KEY,
    attempts integer NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON password_attempts (expires_at);
