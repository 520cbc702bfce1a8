"""Plots: a subject becomes a `Chart` of plain numbers, which `drawing` then puts on Matplotlib's axes."""
