"""The mean and the variance to second order, by the note to GUM 5.1.2."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.document.model import Block, Measure, Number, Paragraph, Words, uncertainty
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.graph.walk import Degree, degrees
from symerr.kernels.careful import careful_components
from symerr.kernels.curvature import curvature_along
from symerr.primitives.unrolling import unrolled
from symerr.propagation.arguments import as_scalar, title, with_parameters_as_inputs
from symerr.sampling.row_models import formula_model

MAX_INPUTS = 2000


@dataclass(frozen=True, repr=False)
class SecondOrder(Result):
    name: str | None
    value: float  # the mean
    u: float
    bias: float  # the mean, less the formula at its input values
    first_order_u: float
    unit: str

    def blocks(self) -> list[Block]:
        bias, before = Number(self.bias, 2, self.unit), uncertainty(self.first_order_u, self.unit)
        return [
            Paragraph([Words("To second order, "), title(self.name), " = ", Measure(self.value, self.u, self.unit)]),
            Paragraph(Words(["The mean is shifted by ", bias, ", and first order gives u = ", before, "."])),
        ]


def second_order(quantity: Any) -> SecondOrder:
    """With covariances. As in the GUM, the higher moments of the inputs are taken to be those of normal ones."""
    result = as_scalar(quantity, "second order")
    root = with_parameters_as_inputs(result)
    degree = degrees([root])
    program, leaves, exact = unrolled(
        root, np.zeros(1, int), degree, lambda node: degree[node] is Degree.CURVED, MAX_INPUTS
    )
    if not leaves:
        return SecondOrder(result.name, float(result.value), 0.0, 0.0, 0.0, result.unit)
    if len(leaves) > MAX_INPUTS or any(degree[leaf.node] is Degree.CURVED for leaf in leaves):
        message = f"second order takes formulas and sums of at most {MAX_INPUTS:,} inputs, and this result is none"
        raise SymerrError(message, hint="use monte_carlo")
    model = formula_model(program, np.ravel(result.value), leaves, exact)
    along = model.directions()
    with np.errstate(all="ignore"):
        components = careful_components(program, model.centres, model.us)[:, 0]
        slopes = components if model.factor is None else model.factor[0].T @ components
        (hessian,), third = curvature_along(program, model.centres, along, third=True)
        assert third is not None
        scale = max(np.abs(slopes).max(), np.abs(hessian).max()) or 1.0
        first = np.sum((slopes / scale) ** 2)
        variance = first + np.sum((hessian / scale) ** 2) / 2 + np.sum(slopes / scale * (third / scale))
    if not variance >= 0:
        cause = "the inputs are too uncertain for the series" if variance < 0 else "a derivative is undefined here"
        raise SymerrError(f"second order gives no variance: {cause}", hint="use monte_carlo")
    if not variance and result.u:
        raise SymerrError("second order is blind here too", hint="use monte_carlo")
    bias = float(np.trace(hessian)) / 2
    u, first_order_u = (float(scale) * math.sqrt(each) for each in (variance, first))
    return SecondOrder(result.name, float(result.value) + bias, u, bias, first_order_u, result.unit)
