"""What steps do outside their run. Their models are in `stepwell.core.steps`."""
