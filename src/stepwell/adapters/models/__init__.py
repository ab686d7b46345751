"""Language models, through pydantic-ai. Its modules take seconds to import, so do that late."""
