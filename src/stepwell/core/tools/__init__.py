"""The inputs that tools take. What they do is in `stepwell.effects.tools`."""
