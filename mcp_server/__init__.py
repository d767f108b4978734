"""The MCP server: a thin layer that offers the questions of `analysis` as tools and resources."""
