"""Exact factors that keep the squares of very large or very small numbers within the range of floats."""

import numpy as np

from symerr.arrays import Array


def near_one(sizes: Array) -> Array:
    """The powers of two that bring these sizes near 1."""
    return np.asarray(np.ldexp(1.0, -np.clip(np.frexp(sizes)[1], -1000, 1000)))
