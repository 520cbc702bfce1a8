"""Statements to calls of the public API."""
