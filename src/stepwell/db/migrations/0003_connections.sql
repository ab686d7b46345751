-- The tokens of an OAuth connection.
CREATE TABLE oauth_grants (
    connection_id uuid PRIMARY KEY REFERENCES definitions,
    -- A digest of the settings that they were granted under.
    terms bytea NOT NULL,
    sealed bytea NOT NULL,
    key_id text NOT NULL,
    -- It changes with the tokens. Only the refresh that read it may write the next.
    generation uuid NOT NULL DEFAULT gen_random_uuid(),
    stale_at timestamptz,
    refreshing_until timestamptz,
    -- Why the provider no longer honours them.
    revocation text,
    connected_by text NOT NULL,
    connected_at timestamptz NOT NULL DEFAULT now()
);

-- A visit to a provider's consent page, from its link to the exchange of its code.
CREATE TABLE oauth_authorizations (
    id uuid PRIMARY KEY,
    connection_id uuid NOT NULL REFERENCES definitions,
    state_hash bytea NOT NULL UNIQUE,
    stage text NOT NULL DEFAULT 'offered' CHECK (stage IN ('offered', 'answered', 'taken', 'done')),
    terms bytea NOT NULL,
    sealed bytea NOT NULL,
    key_id text NOT NULL,
    asked_by text NOT NULL,
    error text,
    expires_at timestamptz NOT NULL
);

-- What was last read from a toolset's URL.
CREATE TABLE toolset_listings (
    toolset_id uuid PRIMARY KEY REFERENCES definitions,
    url text NOT NULL,
    listing json,
    read_at timestamptz,
    error text,
    CHECK ((listing IS NULL) = (read_at IS NULL))
);
