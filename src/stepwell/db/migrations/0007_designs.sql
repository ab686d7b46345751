-- A run of an agent that drafts an automation, instead of answering a prompt.
ALTER TABLE runs ADD is_design boolean NOT NULL DEFAULT false;
