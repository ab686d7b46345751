"""The API keys with which accounts authenticate."""
