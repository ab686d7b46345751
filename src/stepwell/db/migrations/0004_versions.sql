-- Saved versions of automations. Each points at a revision, so neither ever changes.
CREATE TABLE automation_versions (
    definition_id uuid NOT NULL,
    number bigint NOT NULL,
    revision integer NOT NULL,
    note json,
    saved_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (definition_id, number),
    FOREIGN KEY (definition_id, revision) REFERENCES definition_revisions
);

CREATE TABLE version_aliases (
    definition_id uuid NOT NULL,
    alias text NOT NULL,
    number bigint NOT NULL,
    PRIMARY KEY (definition_id, alias),
    FOREIGN KEY (definition_id, number) REFERENCES automation_versions
);
