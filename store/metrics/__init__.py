"""Samples as series, rankings and charts."""
