"""The MCP servers that `helpkin mcp` runs."""
