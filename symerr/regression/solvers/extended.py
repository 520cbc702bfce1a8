"""Arithmetic with about 32 digits, as pairs of doubles, on every platform (Dekker, 1971)."""

import math
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Step
from symerr.arrays import Numbers
from symerr.kernels.operations import apply_to_arrays

_SPLITTER = 2.0**27 + 1


def _sum_and_error(a: Numbers, b: Numbers) -> "Pair":
    total = a + b
    from_b = total - a
    return Pair(total, (a - (total - from_b)) + (b - from_b))


def _halves(a: Numbers) -> tuple[Numbers, Numbers]:
    scaled = _SPLITTER * a
    upper = scaled - (scaled - a)
    return upper, a - upper


class Pair(NamedTuple):
    high: Numbers
    low: Numbers = 0.0

    def plus(self, other: "Pair") -> "Pair":
        total, error = _sum_and_error(self.high, other.high)
        return _sum_and_error(total, error + (self.low + other.low))

    def negated(self) -> "Pair":
        return Pair(-self.high, -self.low)

    def times(self, other: "Pair") -> "Pair":
        product = self.high * other.high
        (a1, a2), (b1, b2) = _halves(self.high), _halves(other.high)
        error = a2 * b2 - (((product - a1 * b1) - a2 * b1) - a1 * b2)
        return _sum_and_error(product, error + (self.high * other.low + self.low * other.high))

    def over(self, other: "Pair") -> "Pair":
        quotient = self.high / other.high
        return _sum_and_error(quotient, self.plus(other.times(Pair(-quotient))).high / other.high)


def apply_to_pairs(step: Step, args: list[Pair]) -> Pair:
    """Arithmetic is carried in full; other functions are as good as a double."""
    match step.op:
        case "add":
            return args[0].plus(args[1])
        case "sub":
            return args[0].plus(args[1].negated())
        case "mul":
            return args[0].times(args[1])
        case "div":
            return args[0].over(args[1])
        case "neg":
            return args[0].negated()
    return Pair(apply_to_arrays(step, [arg.high for arg in args]))


def row_sums(terms: Pair) -> list[list[float]]:
    """For each row of a matrix, two floats that add up to its sum."""
    sums = []
    for high, low in zip(np.asarray(terms.high).tolist(), np.sum(terms.low, axis=1).tolist()):
        total = math.fsum(high)
        sums.append([total, math.fsum([*high, -total, low])])
    return sums
