"""The versioned files that accounts keep by path."""
