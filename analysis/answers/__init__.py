"""What a question is given, what it gives back, and how its values are shown."""
