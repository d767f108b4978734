"""What uses, holds or depends on a thing."""
