"""Works out what uses an entity, and what goes down with it. `search.py` is the way in for `references`."""
