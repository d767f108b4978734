"""A stand-in UniFi Network console."""
