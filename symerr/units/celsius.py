"""Readings on a scale such as °C, whose zero is arbitrary, inside products and sums.

Such a reading may be multiplied in two cases. A coefficient per °C cancels it, as in a Pt100's A·t + B·t². Or the
weights of all readings add up to one or to zero, as in a mean or a difference, so that the zero drops out.
"""

import math
import random
from fractions import Fraction
from typing import NamedTuple

from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Builder
from symerr.errors import Span, SymerrError
from symerr.units.unit import Unit


def text_of(place: Span | None) -> str | None:
    """A term as it was typed. One that was given a unit or converted has only the place of that unit."""
    return place.excerpt if place and not place.text[: place.start].rstrip().endswith(("[", "->", "→")) else None


class Reading(NamedTuple):
    """How a term depends on readings."""

    scale: Unit
    span: Span | None  # of the first of them
    power: Fraction = Fraction(1)  # that no coefficient has cancelled yet
    weight: float = 1.0  # their sum of weights, in SI and at the sample point; NaN unless the term is linear in them
    is_sum: bool = False  # of readings as they are

    def refusal(self) -> SymerrError:
        if self.is_sum:
            hint = f"give a correction or a difference in K or Δ{self.scale}; for an average, write mean([a, b])"
            return SymerrError(f"temperatures on a scale such as {self.scale} cannot be added", hint=hint)
        place = self.span
        text = text_of(place) or "T"
        kelvin = f"({text} -> K)" if place else '(T -> K) or T.to("K")'
        hint = f"write {kelvin} for a temperature, or state a difference in Δ{self.scale}"
        hint += f"; to count from 0 {self.scale}, write ({text} - 0 [{self.scale}])"
        subject = f"{text}, in {self.scale}," if text_of(place) else f"a quantity in {self.scale}"
        return SymerrError(f"in a product, {subject} could be a temperature or a difference", self.span, hint)

    def times(self, unit: Unit, size: float) -> "Reading":
        """Multiplied by a factor with no reading in it."""
        per_degree = -min(dict(unit.factors).get(self.scale.factors[0][0], 0), 0)
        return Reading(self.scale, self.span, max(self.power - per_degree, Fraction(0)), self.weight * size)


def are_equal(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-9)


class SamplePoint:
    """Each step's value with arbitrary numbers for the inputs, and for all but arithmetic.

    Weights that add up to one there do so everywhere, as m1/(m1 + m2) and m2/(m1 + m2) do.
    """

    def __init__(self, builder: Builder) -> None:
        self._steps, self._values = builder.steps, list[float]()

    def __getitem__(self, index: int) -> float:
        for at in range(len(self._values), index + 1):
            op, args, data = self._steps[at]
            operands = [self._values[arg] for arg in args]
            if op in ("add", "sub", "mul", "neg") or (op == "div" and operands[1]):
                self._values.append(FUNCTIONS[op].scalar(*operands))
            else:
                self._values.append(data if op == "const" else 1 + random.Random(at).random())
        return self._values[index]
