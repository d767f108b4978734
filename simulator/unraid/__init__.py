"""A stand-in Unraid server."""
