"""Derivations, plots, and a script's prose and results as pages."""
