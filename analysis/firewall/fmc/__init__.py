"""A firewall that a Cisco FMC manages."""
