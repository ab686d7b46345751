"""The one way out for traffic that a user can aim."""
