"""What tools do. The inputs that they take are in `stepwell.core.tools`."""
