"""Selects, looks up and loads what the store holds."""
