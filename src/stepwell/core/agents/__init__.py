"""What agents say and are told, and what that costs."""
