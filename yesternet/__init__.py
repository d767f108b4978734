"""The front door: the command line and the config file."""
