"""Cisco Secure Firewall Management Center, on premises and in the cloud."""
