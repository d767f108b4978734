"""Polls controllers, read-only and paced, and hands what it saw to the store."""
