"""One self-contained HTML page of what changed, made from the same questions as the tools."""
