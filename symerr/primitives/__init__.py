"""The operations that a graph can hold, with a file for each family. Saved results find them all by their `kind`."""

from symerr.primitives import (
    binned,
    decompositions,
    elementwise,
    fourier,
    implicit,
    inverses,
    linear,
    matrix,
    piecewise_linear,
    selecting,
    stepwise,
)

__all__ = [
    "binned",
    "decompositions",
    "elementwise",
    "fourier",
    "implicit",
    "inverses",
    "linear",
    "matrix",
    "piecewise_linear",
    "selecting",
    "stepwise",
]
