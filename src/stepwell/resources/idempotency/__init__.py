"""The markers with which users' code keeps an effect from repeating."""
