"""A fit as a report sets it out: its model typeset, and on request how it was solved."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from symerr.document.math import GAP, Fenced, Glyph, Math, Matrix, Script, digits, joined, row, squared
from symerr.document.model import Block, Code, Inline, Number, Paragraph, Styled, Symbol, Table, Text, Words
from symerr.document.widths import broken, chained, equation
from symerr.primitives.elementwise import Operation
from symerr.regression.estimation.laws import POISSON
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits, estimates_shown
from symerr.regression.inference.scatter import has_equal_weights, moves_points
from symerr.regression.inference.summary import brief_summary, full_summary, model_notes
from symerr.reports import layout
from symerr.reports.as_typed import is_printable, named, partial
from symerr.reports.expressions import expression, is_short, typeset
from symerr.reports.outline import Outline, outline
from symerr.reports.slopes import TooLarge
from symerr.reports.straight_line import closed_forms, is_solved_directly, is_straight
from symerr.reports.variance import Variance
from symerr.syntax.parser import parse_items
from symerr.syntax.tree import Node

_MOST_ROWS, _MOST_PARAMETERS, _MOST_GROUPS = 8, 6, 100


def _outline(operation: Operation, uncertain: int = 0) -> Outline:
    return outline(operation.written, operation.input_names, range(uncertain), "y_hat")


def _is_printable(fit: Fit) -> bool:
    sides = (fit.model.left.written, fit.model.right.written)
    return all(is_printable(side) and not any(step.op in ("root", "calculus") for step in side.steps) for side in sides)


def _sides(items: Sequence[Node]) -> tuple[Math, Math]:
    """A list of basis functions is written out with its coefficients."""
    left, *terms = *items[0].children, *items[1:]
    if items[0].kind != "basis":
        return expression(left).math, expression(terms[0]).math
    factors = [[named(f"b{at}"), *([] if node.literal == 1 else [expression(node)])] for at, node in enumerate(terms)]
    return expression(left).math, layout.total([(1, layout.product(each)) for each in factors]).math


def _method(fit: Fit) -> str:
    if fit.robust:
        return "Huber's robust loss"
    if fit.family != "normal":
        return f"{'Poisson' if fit.family == POISSON else 'binomial'} likelihood"
    return (
        f"{'linear' if is_solved_directly(fit) else 'iterated' if fit.curve.is_linear else 'nonlinear'} least squares"
    )


def _model(fit: Fit | Fits) -> list[Block]:
    how: list[Inline] = (
        ["for each ", Symbol(fit.by)]
        if isinstance(fit, Fits)
        else ["jointly" if fit.equations else f"by {_method(fit)}"]
    )
    introduction = Paragraph(Words(["The model, fitted ", *how, ", is:"]))
    equations = list(map(parse_items, fit.model.equation.texts))
    if not all(is_short(item) for items in equations for item in items):
        return [introduction, Code(fit.model.equation.text)]
    return [introduction, equation(*(broken(*_sides(items)) for items in equations))]


def _summary(fit: Fit) -> list[Block]:
    condition = typeset(fit.where) if fit.where else None
    caption = (
        Words(["Parameters of the fit ", Styled("emphasis", fit.name)], fit.name)
        if fit.name
        else Words("Fitted parameters")
    )
    return (full_summary if fit.full else brief_summary)(fit, condition, caption)


def _by_group(fits: Fits) -> list[Block]:
    header: list[Text] = [[Symbol(name), f" ({each.unit})" * bool(each.unit)] for name, each in fits.params.items()]
    rows: list[list[Text]] = [
        [str(label), *estimates_shown(fits, at), str(fits.n[at])] for at, label in enumerate(fits.labels[:_MOST_GROUPS])
    ]
    caption = "Fitted parameters" + f" of the first {_MOST_GROUPS} of {len(fits):,} groups" * (len(fits) > _MOST_GROUPS)
    failures = [block for block in fits.blocks() if isinstance(block, Paragraph) and block.caution]
    table = Table([Symbol(fits.by), *header, Words("rows", Symbol("n"))], rows, Words(caption))
    return [table, *model_notes(fits.model), *failures]


def typeset_summary(fit: Fit | Fits) -> list[Block]:
    return [*_model(fit), *(_by_group(fit) if isinstance(fit, Fits) else _summary(fit))]


def _bold(letter: str) -> Glyph:
    return Glyph(letter, "bold")


def fit_derivation(fit: Fit, short: bool) -> Iterator[Block]:
    yield from _model(fit)
    variance = None
    if _is_printable(fit) and len(fit.estimates) <= _MOST_PARAMETERS and not (fit.equations or fit.whole):
        count = len(fit.model.parameters)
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
        yield from closed_forms(fit, _sides(parse_items(fit.model.text))[0], basis)
    yield from _summary(fit)
    if variance:
        yield Paragraph(Words(["The variance of the fitted mean ", Symbol(variance.outline.name), " is:"]))
        yield equation(broken(variance.left, variance.laid_out(variance.in_symbols(), variance.terms, symbolic=True)))
        scatter = squared(Glyph("s", "italic")) if has_equal_weights(fit) else "its own variance"
        yield Paragraph(Words(["One new observation adds ", scatter, " to this."]))


def _solution(fit: Fit, variance: Variance) -> Iterator[Block]:
    is_linear, printer, fitted = is_solved_directly(fit), variance.in_symbols(), Symbol(variance.outline.name)
    matrix, role = (_bold("X"), "the basis functions") if is_linear else (_bold("J"), "the columns of the Jacobian")
    yield Paragraph(Words(["With ", fitted, f" for the right side, its derivatives by the parameters are {role}:"]))
    slopes = variance.slopes.plain
    yield equation(
        *(broken(partial(fitted, Symbol(fit.model.parameters[at])), printer.of(s).math) for at, s in slopes.items())
    )
    if fit.has_rows:
        rows = list(range(fit.n)) if fit.n <= _MOST_ROWS else [0, 1, 2, 3, fit.n - 1]
        columns = fit.at_solution.subset(rows).columns(fit.solution.values)[:-1]
        cells: list[list[Math]] = [[Number(x, 4) for x in each] for each in columns.T]
        if fit.n > _MOST_ROWS:
            cells.insert(-1, [Glyph("⋮", "sign")] * len(columns))
        places = "points, each moved onto the curve," if moves_points(fit) else "rows"
        made = ("design matrix" if is_linear else "Jacobian") + ", with a column for each level" * bool(fit.levels)
        yield Paragraph(Words(f"At the {fit.n:,} {places} they make the {made}:"))
        yield equation(broken(matrix, Matrix(cells)))
    yield from _estimates(fit, matrix)


def _about_the_weights(fit: Fit) -> str | None:
    if fit.stated_us is not None or (fit.law and not fit.weighted):
        return " are those of the rows. "
    if fit.weighted or moves_points(fit):
        return f" are the inverse covariance of the residuals{', at the fitted values' * bool(fit.law)}. "
    return None


def _estimates(fit: Fit, matrix: Math) -> Iterator[Block]:
    about = _about_the_weights(fit)
    weights, introduction = ([_bold("W")], list[Inline](["The weights ", _bold("W"), about])) if about else ([], [])
    transposed = Script(matrix, above=Glyph("T", "upright"))
    inverse = Script(Fenced(joined([transposed, *weights, matrix], GAP)), above=row(Glyph("−", "sign"), digits(1)))
    if is_solved_directly(fit):
        yield Paragraph(Words([*introduction, "The estimates, computed by QR decomposition, are:"]))
        estimates = Matrix([[Number(float(each.value), 5, each.unit)] for each in fit.estimates.values()])
        names, introduction = Matrix([[Symbol(name)] for name in fit.estimates]), []
        yield equation(chained(names, joined([inverse, transposed, *weights, _bold("y")], GAP), estimates))
    has_weight_matrix = fit.has_rows and getattr(fit.at_solution.weights, "ndim", 1) == 2
    apart = ", before the shared sources are added," * bool(fit.shared and not has_weight_matrix)
    apart = apart if fit.solution.wider is None else ", before it is widened,"
    factor, is_scaled = fit.scale * fit.solution.factor, fit.from_scatter and fit.scale != 1
    formulas = [joined([*[squared(Glyph("s", "italic"))] * is_scaled, inverse], GAP)]
    if fit.robust or fit.stated_us is not None:
        factor, formulas = fit.factor, []
        apart = ", by Huber's formula," if fit.robust else f", with each row's u carried through{apart or ','}"
    units = " (in the parameters' units)" * any(each.unit for each in fit.estimates.values())
    yield Paragraph(Words([*(introduction if formulas else []), f"The covariance of the estimates{units}{apart} is:"]))
    with np.errstate(over="ignore"):
        yield equation(chained(_bold("C"), *formulas, Matrix([[Number(x, 4) for x in r] for r in factor @ factor.T])))
