"""The recovery of an instance whose database was restored from a backup."""
