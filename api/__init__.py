"""The API process: HTTP routes, gRPC and MCP, which all call the same services."""
