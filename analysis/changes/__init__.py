"""Reads the log of changes and the log of events: edits, net differences, outages and absences."""
