"""The versions of the code that jobs run."""
