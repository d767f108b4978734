"""Reads the change log: edits, net differences and absences."""
