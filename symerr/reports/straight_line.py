"""The closed forms of a straight line's slope and intercept, and of their variances."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from symerr.arrays import Array
from symerr.document.math import (
    GAP,
    MINUS,
    NEGATIVE,
    PLUS,
    Accent,
    Fenced,
    Fraction,
    Glyph,
    Math,
    Script,
    applied,
    digits,
    joined,
    row,
    squared,
)
from symerr.document.model import Block, Number, Paragraph, Symbol, Words
from symerr.document.widths import chained, equation
from symerr.primitives.weights import whitened
from symerr.regression.fit import Fit
from symerr.regression.phrases import italic, stated
from symerr.units.unit import PLAIN, Unit

_DIGITS = 5
_ROW, _ROWS, _SCATTER = italic("i"), italic("n"), squared(italic("s"))

Lines = list[tuple[Math | None, Math]]


def is_straight(fit: Fit) -> bool:
    """Whether it is least squares of a slope, with or without an intercept, on independent rows with an exact x."""
    if not fit.has_rows or fit.bounds is not None or not fit.model.is_linear or fit.family != "normal" or fit.robust:
        return False
    weights, intercept = fit.at_solution.weights, fit.model.intercept
    if (weights is not None and weights.ndim > 1) or len(fit.estimates) != 1 + (intercept is not None):
        return False
    return intercept is None or fit.problem.columns(None)[intercept, 0] == 1


def _free(choices: str, taken: Collection[str]) -> Symbol:
    return Symbol(next((letter for letter in choices if letter not in taken), f"{choices[0]}′"))


def _in_row(symbol: Math) -> Math:
    return Script(symbol, _ROW)


def _line(left: Math, formula: Math, value: float, unit: Unit) -> Lines:
    return chained(left, formula, Number(float(value), _DIGITS, str(unit)))


class _Line:
    """`x` and `y` are the symbols of the slope's basis function and of what is fitted."""

    def __init__(self, fit: Fit, x: Math, y: Math, slope_at: int) -> None:
        columns, names, intercept = fit.problem.columns(None), list(fit.estimates), fit.model.intercept
        self.fit, self.x, self.y, self.xs, self.ys = fit, x, y, columns[slope_at], columns[-1]
        self.b, self.a = Symbol(names[slope_at]), None if intercept is None else Symbol(names[intercept])
        self.w = None if fit.at_solution.weights is None else _in_row(_free("wg", fit.model.units))
        self.ws = whitened(np.ones(fit.n), fit.at_solution.weights) ** 2
        self.y_unit, self.b_unit = fit.model.left.unit.as_difference(), fit.estimates[self.b.name].origin.unit
        self.x_unit, self.w_unit = self.y_unit / self.b_unit, self.y_unit**-2 if fit.weighted else PLAIN
        self.x_mean, self.y_mean = (self._centre(each) for each in (self.xs, self.ys))
        self.xx, self.xy = (
            self.ws @ ((self.xs - self.x_mean) * each) for each in (self.xs - self.x_mean, self.ys - self.y_mean)
        )
        self.s_xx, self.s_xy = (Script(italic("S"), row(x, each)) for each in (x, y))

    def _centre(self, values: Array) -> float:
        return float(np.average(values, weights=self.ws)) if self.a else 0.0

    def _sum(self, *factors: Math) -> Math:
        return row(Glyph("∑", "sign"), joined([*([self.w] if self.w else []), *factors], GAP))

    def _deviation(self, symbol: Math) -> Math:
        return Fenced(row(_in_row(symbol), MINUS, Accent(symbol, "bar"))) if self.a else _in_row(symbol)

    def weights(self) -> Lines:
        own = Fraction(digits(1), row(squared(italic("u")), Fenced(_in_row(self.y))))
        return chained(self.w, own) if self.w and self.fit.weighted and self.fit.solution.wider is None else []

    def sums(self) -> Iterator[Lines]:
        x, y, total = self.x, self.y, self._sum() if self.w else _ROWS
        if self.a:
            yield _line(Accent(x, "bar"), Fraction(self._sum(_in_row(x)), total), self.x_mean, self.x_unit)
            yield _line(Accent(y, "bar"), Fraction(self._sum(_in_row(y)), total), self.y_mean, self.fit.model.left.unit)
        dx, dy, unit = self._deviation(x), self._deviation(y), self.w_unit * self.x_unit
        yield _line(self.s_xx, self._sum(squared(dx)), self.xx, unit * self.x_unit)
        yield _line(self.s_xy, self._sum(dx, dy), self.xy, unit * self.y_unit)

    def estimates(self) -> Iterator[Lines]:
        formulas: dict[Symbol, Math] = {self.b: Fraction(self.s_xy, self.s_xx)}
        if self.a:
            formulas[self.a] = row(Accent(self.y, "bar"), MINUS, self.b, GAP, Accent(self.x, "bar"))
        for symbol, formula in formulas.items():
            estimate = self.fit.estimates[symbol.name]
            yield _line(symbol, formula, float(estimate.value), estimate.origin.unit)

    def variances(self) -> Iterator[Lines]:
        fit, mean, variance = self.fit, Accent(self.x, "bar"), self.fit.scale * self.fit.scale
        scale: list[Math] = [_SCATTER] * fit.from_scatter
        if fit.from_scatter:
            residual = joined(
                [_in_row(self.y), *([self.a] if self.a else []), row(self.b, GAP, _in_row(self.x))], MINUS
            )
            formula = Fraction(self._sum(squared(Fenced(residual))), row(_ROWS, MINUS, digits(len(fit.estimates))))
            yield _line(_SCATTER, formula, variance, self.w_unit * self.y_unit**2)
        of_slope = Fraction(_SCATTER if scale else digits(1), self.s_xx)
        yield _line(row(squared(italic("u")), Fenced(self.b)), of_slope, variance / self.xx, self.b_unit**2)
        if self.a:
            terms = row(Fraction(digits(1), self._sum() if self.w else _ROWS), PLUS, Fraction(squared(mean), self.s_xx))
            value = variance * (1 / self.ws.sum() + self.x_mean * self.x_mean / self.xx)
            formula = row(_SCATTER, GAP, Fenced(terms)) if scale else terms
            yield _line(row(squared(italic("u")), Fenced(self.a)), formula, value, self.y_unit**2)
            formula = row(NEGATIVE, Fraction(joined([*scale, mean], GAP), self.s_xx))
            value = -variance * self.x_mean / self.xx
            yield _line(applied("cov", self.a, self.b), formula, value, self.y_unit * self.b_unit)


def closed_forms(fit: Fit, left: Math, basis: Sequence[Math]) -> Iterator[Block]:
    """From the typeset left side and basis functions. One that is more than a name is given a letter."""
    slope_at, definitions, symbols = int(fit.model.intercept == 0), [], []
    if not np.array_equal(fit.problem.columns(None)[-1], fit.problem.points[-1]):  # a term has no parameter
        left = row(left, MINUS, applied(Symbol("y_hat"), *(stated(Symbol(name), digits(0)) for name in fit.estimates)))
    for side, letters in ((basis[slope_at], "xXz"), (left, "yYv")):
        is_name = isinstance(side, Symbol) and side.name.isidentifier()
        symbols.append(side if is_name else _free(letters, fit.model.units))
        definitions += [] if is_name else [chained(symbols[-1], side)]
    with np.errstate(all="ignore"):
        line = _Line(fit, symbols[0], symbols[1], slope_at)
        weighted = ", each with its weight," * bool(line.w)
        yield Paragraph(Words(f"A straight line has closed forms. The sums over the {fit.n:,} rows{weighted} are:"))
        yield equation(*definitions, line.weights(), *line.sums())
        yield Paragraph(Words("They give the slope and the intercept:" if line.a else "They give the slope:"))
        yield equation(*line.estimates())
        apart = ", before the shared sources are added," * bool(fit.shared)
        apart = apart if fit.solution.wider is None else ", before they are widened,"
        yield Paragraph(Words(f"The variances{apart} are:" if line.a else f"Its variance{apart} is:"))
        yield equation(*line.variances())
