"""Fits and their inference."""
