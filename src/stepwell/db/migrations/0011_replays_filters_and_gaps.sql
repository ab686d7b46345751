-- The subscriptions that a replay is limited to. Null stands for every subscription and wait.
ALTER TABLE events ADD only_for uuid[];

ALTER TABLE hooks
    -- A hash of the trigger's filter that `filter_misses` is about.
    ADD filter_digest bytea,
    -- The items that it has dropped for lack of a field. Null once an item has fitted it.
    ADD filter_misses integer;

-- Where a payload was put together while a variable had no value, as JSON. Null if nowhere.
ALTER TABLE payloads ADD gaps bytea;
