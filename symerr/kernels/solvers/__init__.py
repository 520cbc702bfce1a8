"""Integrals, systems and differential equations, in every row at once. A row that has no solution is NaN."""
