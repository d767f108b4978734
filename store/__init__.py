"""The versioned DuckDB store: what it holds, and how it is written and read."""
