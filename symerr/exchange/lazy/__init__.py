"""Quantities whose rows stay in Dask. Only their sums come into memory, as nodes like any other."""
