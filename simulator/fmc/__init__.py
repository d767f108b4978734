"""A stand-in Cisco Secure Firewall Management Center."""
