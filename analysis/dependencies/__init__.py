"""Works out what uses an entity, and what goes down with it."""
