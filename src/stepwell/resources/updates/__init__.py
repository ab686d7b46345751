"""The hints that tell clients which records have changed."""
