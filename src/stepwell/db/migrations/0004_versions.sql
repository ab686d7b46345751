-- Saved versions of automations.
SELECT;
