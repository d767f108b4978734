"""UniFi Network. source.py runs a poll, feeds.py lists what it reads, and most other files map one subject."""
