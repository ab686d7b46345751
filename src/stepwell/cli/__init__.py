"""The `stepwell` command. Commands import what they need when they run, so it starts quickly."""
