ALTER TABLE run_steps
    -- How many times in a row the step has lost its worker without progress.
    ADD COLUMN losses smallint NOT NULL DEFAULT 0,
    -- How many steps inside it had ended at the last loss, which tells whether there was progress.
    ADD COLUMN ended_inside integer NOT NULL DEFAULT 0;
