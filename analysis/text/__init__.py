"""Words, times and units, as people type and read them."""
