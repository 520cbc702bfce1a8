"""The types in which numbers are held."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Index: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = float | Array  # a scalar is always a Python float, never an array of no dimension
Shape: TypeAlias = tuple[int, ...]
