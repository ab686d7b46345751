"""Running steps. Storage and effects are handed in, so this runs with or without a server."""
