"""The counts and lists that show the state of the whole instance."""
