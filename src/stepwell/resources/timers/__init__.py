"""The timers of schedules and polls, and their firings."""
