"""Least squares with fixed weights, and the search for its minimum."""
