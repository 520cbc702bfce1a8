"""Distributions, draws from them, and the replay of a model on those draws."""
