"""The MCP server. `route` is light, and the rest is imported with the first request."""
