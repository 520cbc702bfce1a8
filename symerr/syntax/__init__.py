"""Text to a small tree with spans."""
