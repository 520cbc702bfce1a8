"""A fit as a report sets it out: its model typeset, and on request how it was solved."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from symerr.document.math import GAP, Fenced, Glyph, Math, Matrix, Script, digits, joined, row, squared
from symerr.document.model import Block, Code, Inline, Number, Paragraph, Symbol, Words
from symerr.document.widths import broken, chained, equation
from symerr.primitives.elementwise import Operation
from symerr.regression.fit import Fit
from symerr.regression.summary import brief_summary, full_summary
from symerr.reports import layout
from symerr.reports.as_typed import is_printable, named, partial
from symerr.reports.expressions import expression, is_short
from symerr.reports.outline import Outline, outline
from symerr.reports.slopes import TooLarge
from symerr.reports.straight_line import closed_forms, is_straight
from symerr.reports.variance import Variance
from symerr.syntax.parser import parse_items
from symerr.syntax.tree import Node

_MOST_ROWS, _MOST_PARAMETERS = 8, 6


def _outline(operation: Operation, uncertain: int = 0) -> Outline:
    return outline(operation.written, operation.input_names, range(uncertain), "y_hat")


def _is_printable(fit: Fit) -> bool:
    sides = (fit.model.left.written, fit.model.right.written)
    return all(is_printable(side) and not any(step.op in ("root", "calculus") for step in side.steps) for side in sides)


def _sides(items: Sequence[Node]) -> list[tuple[Math, Math]]:
    """Of each equation. A list of basis functions is written out with its coefficients."""
    if items[0].kind != "basis":
        return [(expression(item.children[0]).math, expression(item.children[1]).math) for item in items]
    left, *basis = *items[0].children, *items[1:]
    factors = [[named(f"b{at}"), *([] if node.literal == 1 else [expression(node)])] for at, node in enumerate(basis)]
    return [(expression(left).math, layout.total([(1, layout.product(each)) for each in factors]).math)]


def _method(fit: Fit) -> str:
    if fit.robust:
        return "Huber's robust loss"
    if fit.family != "normal":
        return f"{'Poisson' if fit.family == 'poisson' else 'binomial'} likelihood"
    return f"{'linear' if fit.bounds is None else 'iterated' if fit.model.is_linear else 'nonlinear'} least squares"


def _model(fit: Fit) -> list[Block]:
    items = parse_items(fit.model.equation.text)
    introduction = Paragraph(Words(f"The model, fitted by {_method(fit)}, is:"))
    if not all(map(is_short, items)):
        return [introduction, Code(fit.model.equation.text)]
    return [introduction, equation(*(broken(*sides) for sides in _sides(items)))]


def _summary(fit: Fit, is_full: bool) -> list[Block]:
    condition = expression(parse_items(fit.where)[0]).math if fit.where else None
    return (full_summary if is_full else brief_summary)(fit, fit.left_out, condition)


def typeset_summary(fit: Fit) -> list[Block]:
    return [*_model(fit), *_summary(fit, fit.full)]


def _bold(letter: str) -> Glyph:
    return Glyph(letter, "bold")


def fit_derivation(fit: Fit, short: bool) -> Iterator[Block]:
    yield from _model(fit)
    variance = None
    if _is_printable(fit) and len(fit.estimates) <= _MOST_PARAMETERS:
        count = len(fit.estimates)
        try:
            mean = _outline(fit.model.right, count)
            variance = Variance(mean, list(combinations(range(count), 2)), no_divisors=mean.definitions)
        except TooLarge:
            variance = None
    if variance and not short:
        yield from _solution(fit, variance)
    if variance and is_straight(fit):
        printer = variance.in_symbols()
        basis = [printer.of(variance.slopes.plain[at]).math for at in range(len(fit.estimates))]
        yield from closed_forms(fit, _sides(parse_items(fit.model.equation.text))[0][0], basis)
    yield from _summary(fit, fit.full)
    if variance:
        yield Paragraph(Words(["The variance of the fitted mean ", Symbol(variance.outline.name), " is:"]))
        yield equation(broken(variance.left, variance.laid_out(variance.in_symbols(), variance.terms, symbolic=True)))
        scatter = squared(Glyph("s", "italic")) if not fit.weighted else "its own variance"
        yield Paragraph(Words(["One new observation adds ", scatter, " to this."]))


def _solution(fit: Fit, variance: Variance) -> Iterator[Block]:
    is_linear, printer, fitted = fit.bounds is None, variance.in_symbols(), Symbol(variance.outline.name)
    matrix, weights = _bold("X" if is_linear else "J"), [_bold("W")] * fit.weighted
    role = "the basis functions" if is_linear else "the columns of the Jacobian"
    yield Paragraph(Words(["With ", fitted, f" for the right side, its derivatives by the parameters are {role}:"]))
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
        yield Paragraph(
            Words(f"At the {fit.n:,} {places} they make the {'design matrix' if is_linear else 'Jacobian'}:")
        )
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
        yield Paragraph(Words([*weighted, "The estimates, computed by QR decomposition, are:"]))
        estimates = Matrix([[Number(float(each.value), 5, each.unit)] for each in fit.estimates.values()])
        names = Matrix([[Symbol(name)] for name in fit.estimates])
        yield equation(chained(names, joined([inverse, transposed, *weights, _bold("y")], GAP), estimates))
    has_weight_matrix = fit.at_solution.weights is not None and fit.at_solution.weights.ndim == 2
    apart = ", before the shared sources are added," * bool(fit.shared and not has_weight_matrix)
    apart = apart if fit.solution.wider is None else ", before it is widened,"
    units = " (in the parameters' units)" * any(each.unit for each in fit.estimates.values())
    yield Paragraph(Words([*([] if is_linear else weighted), f"The covariance of the estimates{units}{apart} is:"]))
    with np.errstate(over="ignore"):
        covariance = (fit.solution.factor * fit.scale) @ (fit.solution.factor * fit.scale).T
    yield equation(
        chained(_bold("C"), joined([*scale, inverse], GAP), Matrix([[Number(x, 4) for x in r] for r in covariance]))
    )
