"""The audit log, which records who changed what."""
