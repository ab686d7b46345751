"""The notices and system messages that tell administrators of failures."""
