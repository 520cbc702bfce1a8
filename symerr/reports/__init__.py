"""Derivations, plots and exported code."""
