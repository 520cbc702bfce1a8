"""Pearson's correlation of two columns, with its interval and its test."""

import math
from dataclasses import dataclass

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Number, Paragraph, Symbol, Words
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.quantities.arguments import as_numbers, as_probability
from symerr.quantities.labels import aligned_labels
from symerr.regression.model.columns import as_variable
from symerr.regression.results.phrases import (
    between,
    interval_title,
    italic,
    stated,
)
from symerr.regression.results.significance import Significance, ratio, t_test
from symerr.sampling.distributions import coverage_factor


@dataclass(frozen=True, repr=False)
class Pearson(Result):
    """The correlation `r` of `n` pairs, with its test."""

    r: float
    n: int
    test: Significance

    @property
    def statistic(self) -> float:
        """Student's t, or Fisher's z for a test against a value other than zero."""
        return self.test.statistic

    @property
    def p(self) -> float:
        """The two-sided p of the test."""
        return self.test.p

    def interval(self, p: float = 0.95) -> tuple[float, float]:
        """The interval that holds the true correlation with probability `p`, by Fisher's z."""
        if self.n <= 3:
            return -1.0, 1.0
        half_width = coverage_factor(as_probability(p), math.inf) / math.sqrt(self.n - 3)
        return math.tanh(_fisher(self.r) - half_width), math.tanh(_fisher(self.r) + half_width)

    def _estimate(self) -> Paragraph:
        low, high = (Number(end, 3) for end in self.interval())
        pairs = Words(f" from {self.n:,} pairs", ["; ", stated(italic("n"), Number(self.n, None))])
        r = stated(italic("r"), Number(self.r))
        return Paragraph([Words("Pearson's "), r, pairs, "; ", interval_title(0.95, " "), *between(low, high)])

    def blocks(self) -> list[Block]:
        return [self._estimate(), *self.test.blocks()]

    def report_blocks(self) -> list[Block]:
        return [self._estimate(), *self.test.report_blocks()]

    def data(self) -> dict[str, object]:
        return {"r": self.r, "n": self.n, "statistic": self.statistic, "p": self.p, "interval": self.interval()}


def _fisher(r: float) -> float:
    return math.atanh(r) if abs(r) < 1 else math.copysign(math.inf, r)


def _standardised(column: Array, name: str) -> Array:
    """In place."""
    if not (span := np.ptp(column)):
        raise SymerrError(f"{name} is the same in every row, so it has no correlation")
    column -= column[0]
    column /= span
    column -= column.mean()
    return np.divide(column, math.sqrt(np.einsum("i,i", column, column)), out=column)


def pearson(x: object, y: object, rho: float = 0) -> Pearson:
    """Pearson's r of two columns, tested against `rho`: by t at 0, else by Fisher's z. Incomplete rows are left out.

    >>> found = se.pearson([1, 2, 3, 4, 5], [1, 1, 2, 2, 4])
    >>> round(found.r, 3), round(found.p, 3)
    (0.904, 0.035)
    """
    columns = [as_variable(x, "x"), as_variable(y, "y")]
    aligned_labels(columns)
    if not columns[0].shape or columns[0].shape != columns[1].shape:
        raise SymerrError("pearson takes two columns of the same length")
    if not isinstance(given := as_numbers(rho, "rho"), float) or not -1 < given < 1:
        raise SymerrError("rho lies between -1 and 1")
    rho = given
    values = [np.asarray(as_numbers(column.value, column.name or "a column")) for column in columns]
    if (missing := np.isnan(values[0]) | np.isnan(values[1])).any():
        values = [each[~missing] for each in values]
    n, needed = len(values[0]), 4 if rho else 3
    if n < needed:
        raise SymerrError(f"this test needs at least {needed} complete rows, not {n}")
    a, b = (_standardised(each, column.name or "a column") for each, column in zip(values, columns))
    r = float(np.clip(np.einsum("i,i", a, b), -1, 1))
    if rho:
        test = t_test(f"rho = {rho:g}", (_fisher(r) - _fisher(rho)) * math.sqrt(n - 3), math.inf)
    else:
        test = t_test("rho = 0", ratio(r * math.sqrt(n - 2), math.sqrt((1 - r) * (1 + r))), n - 2)
    return Pearson(r, n, test.titled([Words("Test of "), stated(Symbol("rho"), Number(rho, None))], test.alpha))
