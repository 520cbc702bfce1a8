"""Weights that follow the curve, and the root of the score equation."""
