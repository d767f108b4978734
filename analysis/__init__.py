"""Answers questions from a snapshot. Nothing here writes to the store or reaches a controller."""
