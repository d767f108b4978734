"""Checks that find what needs attention, for overview and audit."""
