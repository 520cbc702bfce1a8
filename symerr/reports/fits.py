"""A fit as a report sets it out: its model typeset, and on request how it was solved."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from symerr.document.math import GAP, Fenced, Glyph, Math, Matrix, Script, digits, joined, row, squared
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol
from symerr.document.widths import broken, chained, equation
from symerr.primitives.elementwise import Operation
from symerr.regression.fit import Fit
from symerr.reports.as_typed import AsTyped, is_printable, named, partial
from symerr.reports.outline import Outline, outline
from symerr.reports.slopes import TooLarge
from symerr.reports.variance import Variance

_MOST_ROWS, _MOST_PARAMETERS = 8, 6


def _outline(operation: Operation, uncertain: int = 0) -> Outline:
    return outline(operation.written, operation.input_names, range(uncertain), "y_hat")


def _typeset(operation: Operation) -> Math:
    side = _outline(operation)
    return AsTyped(side.program, dict(enumerate(map(named, side.names)))).of(side.program.outputs[0]).math


def _is_printable(fit: Fit) -> bool:
    sides = (fit.model.left.written, fit.model.right.written)
    return all(is_printable(side) and not any(step.op in ("root", "calculus") for step in side.steps) for side in sides)


def typeset_summary(fit: Fit) -> list[Block]:
    if not _is_printable(fit):
        return fit.blocks()
    kind = "linear" if fit.bounds is None else "nonlinear" if not fit.model.is_linear else "iterated"
    model = equation(broken(_typeset(fit.model.left), _typeset(fit.model.right)))
    return [Paragraph(f"The model, fitted by {kind} least squares, is:"), model, *fit.blocks()[1:]]


def _bold(letter: str) -> Glyph:
    return Glyph(letter, "bold")


def fit_derivation(fit: Fit, short: bool) -> Iterator[Block]:
    introduction, model, *summary = typeset_summary(fit)
    yield from (introduction, model)
    variance = None
    if _is_printable(fit) and len(fit.params) <= _MOST_PARAMETERS:
        count = len(fit.params)
        try:
            mean = _outline(fit.model.right, count)
            variance = Variance(mean, list(combinations(range(count), 2)), no_divisors=mean.definitions)
        except TooLarge:
            variance = None
    if variance and not short:
        yield from _solution(fit, variance)
    yield from summary
    if variance:
        yield Paragraph(["The variance of the fitted mean ", Symbol(variance.outline.name), " is:"])
        yield equation(broken(variance.left, variance.laid_out(variance.in_symbols(), variance.terms, symbolic=True)))
        scatter = squared(Glyph("s", "italic")) if not fit.weighted else "its own variance"
        yield Paragraph(["One new observation adds ", scatter, " to this."])


def _solution(fit: Fit, variance: Variance) -> Iterator[Block]:
    is_linear, printer, fitted = fit.bounds is None, variance.in_symbols(), Symbol(variance.outline.name)
    matrix, weights = _bold("X" if is_linear else "J"), [_bold("W")] * fit.weighted
    role = "the basis functions" if is_linear else "the columns of the Jacobian"
    yield Paragraph(["With ", fitted, f" for the right side, its derivatives by the parameters are {role}:"])
    slopes = variance.slopes.plain
    yield equation(
        *(broken(partial(fitted, Symbol(fit.model.parameters[at])), printer.of(s).math) for at, s in slopes.items())
    )
    moved = fit.has_rows and fit.at_solution is not fit.problem
    if fit.has_rows:
        shown = list(range(fit.n)) if fit.n <= _MOST_ROWS else [0, 1, 2, 3, fit.n - 1]
        columns = fit.at_solution.subset(shown).columns(fit.solution.values)[:-1]
        cells: list[list[Math]] = [[Number(x, 4) for x in each] for each in columns.T]
        if fit.n > _MOST_ROWS:
            cells.insert(-1, [Glyph("⋮", "sign")] * len(columns))
        places = "points, each moved onto the curve," if moved else "rows"
        yield Paragraph(f"At the {fit.n:,} {places} they make the {'design matrix' if is_linear else 'Jacobian'}:")
        yield equation(broken(matrix, Matrix(cells)))
    transposed = Script(matrix, above=Glyph("T", "upright"))
    inverse = Script(Fenced(joined([transposed, *weights, matrix], GAP)), above=row(Glyph("−", "sign"), digits(1)))
    scale = [squared(Glyph("s", "italic"))] * fit.from_scatter
    weighted: list[Inline] = [
        "The weights ",
        _bold("W"),
        " are the inverse covariance of the residuals. ",
    ] * fit.weighted
    if is_linear:
        yield Paragraph([*weighted, "The estimates, computed by QR decomposition, are:"])
        estimates = Matrix([[Number(float(each.value), 5, each.unit)] for each in fit.params.values()])
        names = Matrix([[Symbol(name)] for name in fit.params])
        yield equation(chained(names, joined([inverse, transposed, *weights, _bold("y")], GAP), estimates))
    has_weight_matrix = fit.at_solution.weights is not None and fit.at_solution.weights.ndim == 2
    apart = ", before the shared sources are added," * bool(fit.shared and not has_weight_matrix)
    apart = apart if fit.solution.wider is None else ", before it is widened,"
    units = " (in the parameters' units)" * any(each.unit for each in fit.params.values())
    yield Paragraph([*([] if is_linear else weighted), f"The covariance of the estimates{units}{apart} is:"])
    with np.errstate(over="ignore"):
        covariance = (fit.solution.factor * fit.scale) @ (fit.solution.factor * fit.scale).T
    yield equation(
        chained(_bold("C"), joined([*scale, inverse], GAP), Matrix([[Number(x, 4) for x in r] for r in covariance]))
    )
