"""The checks of `stepwell doctor`, which say what is wrong with an installation and what to do."""
