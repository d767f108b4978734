"""The firewall of a UniFi gateway."""
