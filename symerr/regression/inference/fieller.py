"""Fieller's interval for a ratio, which is exact where first order is not, and may be unbounded."""

import math
from dataclasses import dataclass

import numpy as np

from symerr.algebra.program import Builder, Program
from symerr.document.model import Block, Inline, Number, Paragraph, Words
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import effective_dof
from symerr.primitives.elementwise import Operation, beneath_names
from symerr.propagation.arguments import as_scalar, title, with_parameters_as_inputs
from symerr.propagation.check import check
from symerr.propagation.covariance import correlation
from symerr.quantities.arguments import as_probability
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity
from symerr.regression.results.phrases import between, interval_title
from symerr.sampling.distributions import coverage_factor
from symerr.units.unit import PLAIN


@dataclass(frozen=True, repr=False)
class Fieller(Result):
    """If `bounded`, the ratio lies from `low` to `high`. Otherwise it lies anywhere outside `excluded`."""

    name: str | None
    value: float
    unit: str
    p: float
    low: float
    high: float
    bounded: bool
    excluded: tuple[float, float] | None = None

    def blocks(self) -> list[Block]:
        start: list[Inline] = [Words("Fieller's "), interval_title(self.p), Words(" of ", ", "), title(self.name)]
        if self.bounded:
            u = (self.high - self.low) / 4
            return [Paragraph([*start, ": ", *between(Number(self.low, u=u), Number(self.high, unit=self.unit, u=u))])]
        allowed: list[Inline] = ["Any value is possible."]
        if self.excluded:
            below, above = (Number(end, 3, self.unit) for end in self.excluded)
            allowed = ["It is below ", below, " or above ", above, "."]
        return [Paragraph([*start, " is unbounded, since the denominator could be zero. ", *allowed], caution=True)]


def _last_step(node: Quantity, program: Program) -> tuple[str, list[Quantity]]:
    """Its operator, and its operands as plain numbers."""
    builder = Builder()
    inputs = builder.inputs(program.arity)
    (last,) = builder.inline(program, inputs)
    op, operands, _ = builder.steps[last]

    def worked_out(step: int) -> Quantity:
        return apply(Quantity, Operation(builder.finish(inputs, [step]), [PLAIN] * len(inputs)), node.arguments)

    if op == "input":
        return op, [node.arguments[last]]
    is_ratio = op == "div" and bool(worked_out(operands[1]).u)
    return op, [node.arguments[at] if at < program.arity and not is_ratio else worked_out(at) for at in operands]


def _as_line(op: str, varying: int, other: float) -> tuple[float, float]:
    """The slope and the intercept of a step, in the one operand that varies."""
    match op:
        case "add":
            return 1.0, other
        case "sub":
            return (-1.0, other) if varying else (1.0, -other)
        case "mul":
            return other, 0.0
        case "div":
            return 1 / other, 0.0
    return -1.0 if op == "neg" else 1.0, 0.0


def _as_ratio(result: Quantity) -> tuple[Quantity, Quantity]:
    """The two sides of the last division, with any constant factor or term after it moved into the numerator."""
    node, scale, shift = beneath_names(result), 1.0, 0.0
    while isinstance(node.origin, Operation):
        op, sides = _last_step(node, node.origin.program)
        varying = [at for at, side in enumerate(sides) if side.u]
        if op == "div" and 1 in varying:
            return scale * sides[0] + shift * sides[1], sides[1]
        if op not in ("input", "neg", "add", "sub", "mul", "div") or len(varying) != 1:
            break
        node = sides.pop(varying[0])
        slope, intercept = _as_line(op, varying[0], float(sides[0].value) if sides else 0.0)
        scale, shift = scale * slope, shift + scale * intercept
    hint = "give the two parts, as in fieller(a, b)"
    raise SymerrError(f"{result.name or 'this'} is not a ratio with an uncertain denominator", hint=hint)


def fieller(quantity: object, denominator: object = None, *, p: float = 0.95) -> Fieller:
    """Fieller's interval of a ratio, which holds `p` also where the denominator is poorly known.

    Give a ratio, a calibration on a straight line, or a numerator and a denominator.

    >>> found = se.fieller(se.measured(6, 0.5), se.measured(2, 0.5))
    >>> round(found.low, 2), round(found.high, 2)
    (1.93, 5.96)
    """
    result = as_scalar(quantity, "Fieller's interval")
    if denominator is not None:
        result = result / as_scalar(denominator, "Fieller's interval")
    above, below = _as_ratio(result)
    if not (check(with_parameters_as_inputs(above)).ok and check(with_parameters_as_inputs(below)).ok):
        hint = "use monte_carlo"
        raise SymerrError("Fieller's interval needs a numerator and a denominator that are linear", hint=hint)
    # With z the change in the ratio, |e - z·b| ≤ k·u(e - z·b) is a quadratic in z, where e = above - ratio·below.
    error = above - result.value * below
    found = first_order(result)
    k, r = (
        coverage_factor(as_probability(p), np.ravel(effective_dof(found.jacobian, found.u)).item()),
        correlation(error, below)[0, 1],
    )
    g, width = k * float(below.u) / abs(float(below.value)), k * float(error.u) / abs(float(below.value))
    square, linear = 1 - g * g, r * g * width
    discriminant = (r * g) ** 2 + square
    ends = -math.inf, math.inf
    if discriminant > 0 and square:
        low, high = sorted(
            result.value + (side * width * math.sqrt(discriminant) - linear) / square for side in (-1, 1)
        )
        ends = float(low), float(high)
    if square > 0:
        return Fieller(result.name, float(result.value), result.unit, p, *ends, bounded=True)
    excluded = ends if math.isfinite(ends[0]) else None
    return Fieller(result.name, float(result.value), result.unit, p, -math.inf, math.inf, False, excluded)
