"""The masking of stored history for a secret that an execution reads later on."""
