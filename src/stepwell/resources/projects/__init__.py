"""The files that projects hold."""
