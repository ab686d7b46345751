"""The keys of purged executions, which keep a repeated start from happening again."""
