"""UniFi Network: the session, the API's envelopes, and a mapping for each kind."""
