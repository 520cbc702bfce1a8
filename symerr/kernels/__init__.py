"""Programs run on floats, on NumPy blocks and as Numba loops."""
