"""The desk's own `orders` and `tickets` MCP servers."""
