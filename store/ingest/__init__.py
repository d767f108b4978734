"""Turns one batch from the collector into versions, changes, samples and events."""
