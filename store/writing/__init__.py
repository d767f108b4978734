"""Turns polls into versions and changes, and publishes snapshots."""
