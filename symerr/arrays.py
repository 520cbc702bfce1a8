"""The types in which numbers are held, and a ramp between two of them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Index: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = float | Array  # a scalar is always a Python float, never an array of no dimension
Shape: TypeAlias = tuple[int, ...]


def ramp(numbers: Numbers, none: float, full: float) -> Array:
    """From 0 to 1 in a straight line, for a rule that must come in with no jump."""
    return np.asarray(np.minimum(np.maximum((numbers - none) / (full - none), 0.0), 1.0))
