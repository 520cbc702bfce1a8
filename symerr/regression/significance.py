"""Tests of hypotheses, and Pearson's correlation."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Inline, Number, Paragraph
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.quantities.arguments import as_numbers, as_probability
from symerr.quantities.labels import aligned_labels
from symerr.regression.data import as_variable
from symerr.sampling.distributions import coverage_factor


def special() -> ModuleType:
    import scipy.special

    return scipy.special


def two_sided_p(statistic: float, dof: float) -> float:
    return (
        math.erfc(abs(statistic) / math.sqrt(2))
        if dof == math.inf
        else float(2 * special().stdtr(dof, -abs(statistic)))
    )


def ratio(above: float, below: float) -> float:
    """A perfect fit has no scatter to divide by."""
    return above / below if below else math.copysign(math.inf, above) if above else math.nan


def p_value(p: float) -> list[Inline]:
    return ["< ", Number(1e-16)] if p < 1e-16 else [Number(p, 2 if p < 0.001 else 3)]


def p_text(p: float) -> list[Inline]:
    return ["p " if p < 1e-16 else "p = ", *p_value(p)]


@dataclass(frozen=True, repr=False)
class Significance(Result):
    hypothesis: str
    distribution: str  # "t", "z" or "F"
    statistic: float
    dof: tuple[float, ...]
    p: float

    def blocks(self) -> list[Block]:
        dof = f" with {' and '.join(f'{each:.4g}' if each % 1 else f'{each:.0f}' for each in self.dof)} dof" * bool(
            self.dof
        )
        verdict = f"; {'rejected' if self.p < 0.05 else 'not rejected'} at the 5% level."
        found: list[Inline] = [f"{self.distribution} = ", Number(self.statistic), f"{dof}, ", *p_text(self.p)]
        return [Paragraph([f"Test of {self.hypothesis}: ", *found, verdict])]


def t_test(hypothesis: str, statistic: float, dof: float) -> Significance:
    kind, dofs = ("z", ()) if dof == math.inf else ("t", (dof,))
    return Significance(hypothesis, kind, statistic, dofs, two_sided_p(statistic, dof))


def f_test(hypothesis: str, explained: float, terms: int, left: float, dof: int) -> Significance:
    """`explained` and `left` are the roots of the sums of squares."""
    statistic = ratio(explained, left) * ratio(explained, left) * dof / terms
    return Significance(hypothesis, "F", statistic, (terms, dof), float(special().fdtrc(terms, dof, statistic)))


@dataclass(frozen=True, repr=False)
class Pearson(Result):
    r: float
    n: int
    test: Significance

    @property
    def statistic(self) -> float:
        return self.test.statistic

    @property
    def p(self) -> float:
        return self.test.p

    def interval(self, p: float = 0.95) -> tuple[float, float]:
        """By Fisher's z."""
        if self.n <= 3:
            return -1.0, 1.0
        half_width = coverage_factor(as_probability(p), math.inf) / math.sqrt(self.n - 3)
        return math.tanh(_fisher(self.r) - half_width), math.tanh(_fisher(self.r) + half_width)

    def blocks(self) -> list[Block]:
        low, high = (Number(end, 3) for end in self.interval())
        found: list[Inline] = [
            "Pearson's r = ",
            Number(self.r),
            f" from {self.n:,} pairs; 95% interval ",
            low,
            " to ",
            high,
        ]
        return [Paragraph(found), *self.test.blocks()]

    def data(self) -> dict[str, Any]:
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


def pearson(x: Any, y: Any, rho: float = 0) -> Pearson:
    """Pearson's r of two columns, tested against `rho`: by t at 0, else by Fisher's z. Incomplete rows are left out."""
    columns = [as_variable(x, "x"), as_variable(y, "y")]
    aligned_labels(columns)
    if not columns[0].shape or columns[0].shape != columns[1].shape:
        raise SymerrError("pearson takes two columns of the same length")
    if not isinstance(stated := as_numbers(rho, "rho"), float) or not -1 < stated < 1:
        raise SymerrError("rho lies between -1 and 1")
    rho = stated
    values = [np.asarray(as_numbers(column.value, column.name or "a column")) for column in columns]
    if (missing := np.isnan(values[0]) | np.isnan(values[1])).any():
        values = [each[~missing] for each in values]
    n, needed = len(values[0]), 4 if rho else 3
    if n < needed:
        raise SymerrError(f"this test needs at least {needed} complete rows, not {n}")
    a, b = (_standardised(each, column.name or "a column") for each, column in zip(values, columns))
    r = float(np.clip(np.einsum("i,i", a, b), -1, 1))
    if rho:
        return Pearson(r, n, t_test(f"rho = {rho:g}", (_fisher(r) - _fisher(rho)) * math.sqrt(n - 3), math.inf))
    return Pearson(r, n, t_test("rho = 0", ratio(r * math.sqrt(n - 2), math.sqrt((1 - r) * (1 + r))), n - 2))
