"""Generates the views and macros that users query."""
