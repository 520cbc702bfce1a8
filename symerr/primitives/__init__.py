"""The operations that a graph can hold, with a file for each family. Saved results find them all by their `kind`."""

from symerr.primitives import (
    binned,
    convolution,
    decompositions,
    elementwise,
    fourier,
    grouped_fit,
    implicit,
    inverses,
    linear,
    matrix,
    piecewise_linear,
    selecting,
    spline,
    stepwise,
)

__all__ = [
    "binned",
    "convolution",
    "decompositions",
    "elementwise",
    "fourier",
    "grouped_fit",
    "implicit",
    "inverses",
    "linear",
    "matrix",
    "piecewise_linear",
    "selecting",
    "spline",
    "stepwise",
]
