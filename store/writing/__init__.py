"""Turns polls into versions and changes, and publishes snapshots. Only the collector imports this."""
