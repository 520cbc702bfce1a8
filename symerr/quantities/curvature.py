"""Second-order moments (the note to GUM 5.1.2, with covariances), for many rows at once."""

from typing import NamedTuple

import numpy as np

from symerr.algebra.derivatives import curvature
from symerr.algebra.program import Program
from symerr.kernels.operations import Numbers, interpret

MAX_SECOND_ORDER_INPUTS = 2000


class Curvature(NamedTuple):
    """Derivatives by independent variables z of unit variance, where the inputs are values + directions·z."""

    hessian: Numbers  # (rows, z, z)
    trace_gradient: Numbers  # (rows, z): the gradient of the Hessian's trace, if third derivatives were asked for


def curvature_along(program: Program, values: Numbers, directions: Numbers, third: bool) -> Curvature:
    """`values` is (inputs, rows), and `directions` is (rows, inputs, z)."""
    rows, inputs, count = directions.shape
    outputs = interpret(curvature(program, third), [*values[:, :, None], *directions.transpose(1, 0, 2)])
    stacked = np.stack([np.broadcast_to(output, (rows, count)) for output in outputs], axis=1)
    exact = np.tile(~directions.any(axis=2), 1 + third)
    stacked[exact] = 0  # an exact input contributes nothing, whatever its derivatives
    across = directions.transpose(0, 2, 1)
    trace_gradient = (across @ stacked[:, inputs:].sum(axis=2, keepdims=True))[..., 0] if third else None
    return Curvature(across @ stacked[:, :inputs], trace_gradient)
