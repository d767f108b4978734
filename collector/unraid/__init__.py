"""Unraid, over its GraphQL API."""
