"""What steps do outside their run. Their keys are in the files of the same names in the core."""
