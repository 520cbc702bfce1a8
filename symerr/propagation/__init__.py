"""Formulas, and the analyses of a result."""
