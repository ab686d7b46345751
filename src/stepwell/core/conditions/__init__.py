"""The one condition engine, for steps and for event filters."""
