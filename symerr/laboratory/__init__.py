"""What a laboratory decides from its results."""
