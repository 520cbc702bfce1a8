"""What results say about themselves, and the renderers that draw it."""
