"""Tells people what the collector has found, through apprise."""
