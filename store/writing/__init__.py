"""Looks after the store's file: writing, publishing, migration, retention and backups."""
