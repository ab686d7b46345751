-- The one account that may use a run's own file, which is set if the content holds its secret.
ALTER TABLE files ADD only_for uuid;
