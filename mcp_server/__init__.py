"""The store's questions as MCP tools."""
