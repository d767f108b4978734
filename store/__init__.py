"""The versioned DuckDB store: what it holds, how it is written, and the questions it answers."""
