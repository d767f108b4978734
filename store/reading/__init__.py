"""Opens published snapshots, read-only."""
