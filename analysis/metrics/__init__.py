"""Reads samples as rankings, series and charts."""
