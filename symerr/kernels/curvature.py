"""A program's second and third derivatives, along the directions in which its inputs vary."""

from typing import NamedTuple

import numpy as np

from symerr.algebra.derivatives import curvature
from symerr.algebra.program import Program
from symerr.arrays import Array
from symerr.kernels.operations import interpret


class Curvature(NamedTuple):
    """By independent variables z of unit variance, where the inputs are values + directions·z."""

    hessian: Array  # (rows, z, z)
    trace_gradient: Array | None  # (rows, z): the gradient of the Hessian's trace, if third derivatives were asked for


def curvature_along(program: Program, values: Array, directions: Array, third: bool) -> Curvature:
    """`values` is (inputs, rows), and `directions` is (rows, inputs, z)."""
    rows, _, count = directions.shape
    varying = np.flatnonzero(directions.any(axis=(0, 2)))
    if not varying.size:
        return Curvature(np.zeros((rows, count, count)), np.zeros((rows, count)))
    directions = directions[:, varying]
    given = [*values[:, :, None], *directions.transpose(1, 0, 2)]
    outputs = interpret(curvature(program, tuple(varying.tolist()), third), given)
    stacked = np.stack([np.broadcast_to(output, (rows, count)) for output in outputs], axis=1)
    stacked[np.tile(~directions.any(axis=2), 1 + third)] = 0  # an exact input adds nothing, whatever its derivatives
    across, (second, rest) = directions.transpose(0, 2, 1), np.split(stacked, [varying.size], axis=1)
    return Curvature(across @ second, (across @ rest.sum(axis=2, keepdims=True))[..., 0] if third else None)
