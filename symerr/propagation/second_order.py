"""The mean and the variance to second order, by the note to GUM 5.1.2."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.document.model import Block, Measure, Number, Paragraph
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.kernels.careful import expand
from symerr.propagation.arguments import LINEARISED, as_scalar, scalar_model, title
from symerr.quantities.curvature import MAX_SECOND_ORDER_INPUTS, curvature_along
from symerr.quantities.flatten import values_and_us
from symerr.quantities.sampling import directions


@dataclass(frozen=True, repr=False)
class SecondOrder(Result):
    name: str | None
    value: float  # the mean
    u: float
    bias: float  # the mean, less the formula at its input values
    first_order_u: float
    unit: str
    linearised: bool = False

    def blocks(self) -> list[Block]:
        bias, before = Number(self.bias, 2, self.unit), Number(self.first_order_u, 2, self.unit)
        return [
            Paragraph(["To second order, ", title(self.name), " = ", Measure(self.value, self.u, self.unit)]),
            Paragraph(["The mean is shifted by ", bias, ", and first order gives u = ", before, "."]),
            *([Paragraph(LINEARISED)] if self.linearised else []),
        ]


def second_order(quantity: Any) -> SecondOrder:
    """With covariances. As in the GUM, the higher moments of the inputs are taken to be those of normal ones."""
    result = as_scalar(quantity, "second order")
    program, leaves, linearised = scalar_model(result)
    if not leaves:
        return SecondOrder(result.name, result.value, 0.0, 0.0, 0.0, result.unit)
    if len(leaves) > MAX_SECOND_ORDER_INPUTS:
        message = f"second order takes at most {MAX_SECOND_ORDER_INPUTS:,} inputs, not {len(leaves):,}"
        raise SymerrError(message, hint="use monte_carlo")
    values, us = values_and_us(leaves)
    along = directions(leaves)
    with np.errstate(all="ignore"):
        expansion = expand(program, values, us)
        slopes = (along / us).T @ expansion.components[:, 0]
        (hessian,), third = curvature_along(program, values, along[None], third=True)
        scale = max(np.abs(slopes).max(), np.abs(hessian).max()) or 1.0
        first = np.sum((slopes / scale) ** 2)
        variance = first + np.sum((hessian / scale) ** 2) / 2 + np.sum(slopes / scale * (third / scale))
    if not variance >= 0:
        cause = "the inputs are too uncertain for the series" if variance < 0 else "a derivative is undefined here"
        raise SymerrError(f"second order gives no variance: {cause}", hint="use monte_carlo")
    if not variance and result.u:
        raise SymerrError("second order is blind here too", hint="use monte_carlo")
    bias = float(np.trace(hessian)) / 2 + (float(expansion.value[0]) - result.value if linearised else 0.0)
    u, first_order_u = (float(scale) * math.sqrt(each) for each in (variance, first))
    return SecondOrder(result.name, result.value + bias, u, bias, first_order_u, result.unit, linearised)
