"""The one way to a controller, for every vendor: paced, bounded and unable to write."""
