"""A fit's summary, as a document."""

from symerr.document.model import Block, Heading, Inline, Number, Paragraph, Symbol, Table, Text, percent, symbols
from symerr.errors import counted
from symerr.quantities.quantity import Quantity
from symerr.regression.estimates import Estimates
from symerr.regression.problem import ErrorsInVariables
from symerr.regression.region import region
from symerr.regression.significance import p_text, p_value
from symerr.sampling.distributions import coverage_factor

_MOST_IN_A_MATRIX = 12


def _moves_points(fit: Estimates) -> bool:
    """R² and the analysis of variance take x as exact, so they say nothing of such a fit."""
    return fit.has_rows and isinstance(fit.problem, ErrorsInVariables)


def weighting(fit: Estimates) -> str:
    problem = fit.problem if fit.has_rows else None
    if not fit.weighted:
        return "The uncertainties come from the scatter."
    if _moves_points(fit):
        kind = "The uncertainties of both sides count (errors in variables)"
    elif problem and problem.weights is not None and problem.weights.ndim > 1:
        kind = "The rows are correlated (generalised least squares)"
    else:
        kind = "The rows are weighted by their uncertainties"
    return f"{kind}, {'rescaled by the scatter' if fit.rescaled else 'taken as absolute'}."


def first_order_interval(parameter: Quantity, p: float) -> tuple[float, float]:
    """The estimate ± t standard errors, which goes with the t test beside it."""
    value, half_width = float(parameter.value), float(coverage_factor(p, parameter.dof) * parameter.u)
    return value - half_width, value + half_width


def parameter_table(fit: Estimates) -> Table:
    rows: list[list[Text]] = []
    for name, each in fit.params.items():
        test, (low, high) = fit.test(name), first_order_interval(each, 0.95)
        value, u, first, last = (Number(float(x), 10, u=float(each.u)) for x in (each.value, each.u, low, high))
        rows.append(
            [Symbol(name), value, u, each.unit, Number(test.statistic, 3), p_value(test.p), [first, " to ", last]]
        )
    header = ["parameter", "estimate", "standard error", "unit", "t" if fit.from_scatter else "z", "p", "95% interval"]
    if any(each.unit for each in fit.params.values()):
        return Table(header, rows, align="lrrl")
    return Table([*header[:3], *header[4:]], [[*row[:3], *row[4:]] for row in rows])


def _correlations(fit: Estimates) -> list[Block]:
    names, matrix = list(map(Symbol, fit.params)), fit.correlation
    decimals = 3 if abs(matrix[matrix != 1]).max(initial=0) < 0.999 else 6
    if len(names) == 2:
        return [
            Paragraph(
                [
                    "The correlation of ",
                    names[0],
                    " and ",
                    names[1],
                    " is ",
                    Number(matrix[0, 1], decimals=decimals),
                    ".",
                ]
            )
        ]
    rows: list[list[Inline]] = [
        [name, *(Number(r, decimals=decimals) if column < row else "" for column, r in enumerate(matrix[row, :-1]))]
        for row, name in enumerate(names)
    ]
    return [Table(["", *names[:-1]], rows[1:], "Correlations")] if 2 < len(names) <= _MOST_IN_A_MATRIX else []


def _scatter(fit: Estimates) -> list[Block]:
    unit = "" if fit.weighted else str(fit.model.left.unit.as_difference())
    low, high = (Number(end, 3) for end in fit.s_interval())
    label = "Relative to the stated uncertainties, the scatter is" if fit.weighted else "Residual standard deviation"
    spread: list[Inline] = [f"{label} s = ", Number(fit.s, 3, unit), " (95% interval ", low, " to ", high, ")."]
    found: list[Block] = [Paragraph(spread)]
    if (p := fit.chi2_p) is not None:
        verdict = "larger" if p < 0.01 else "smaller" if p > 0.99 else ""
        warning = f" The scatter is {verdict} than the stated uncertainties allow." if verdict else ""
        chi2: list[Inline] = ["χ² = ", Number(fit.sse), f" with {fit.dof:,} dof, ", *p_text(p), f".{warning}"]
        found.insert(0, Paragraph(chi2, caution=bool(verdict) and not fit.rescaled))
    if _moves_points(fit):
        return found
    digits = 4 if fit.r2 < 0.999 else 7
    label = "R² = " if fit.is_centred else "With no intercept, R² is uncentred: R² = "
    quality: list[Inline] = [label, Number(fit.r2, digits), ", adjusted R² = ", Number(fit.r2_adjusted, digits)]
    if not fit.weighted and fit.has_rows and fit.cv < 10 and not fit.model.left.unit.offset:
        quality += [", coefficient of variation ", percent(fit.cv) if fit.cv > 0.01 else Number(100 * fit.cv, 2, "%")]
    return [*found, Paragraph([*quality, "."])]


def _anova(fit: Estimates) -> list[Block]:
    if not fit.model.is_linear or _moves_points(fit) or not (test := fit.f):
        return []
    terms, explained = int(test.dof[0]), max(fit.sst - fit.sse, 0)
    rows: list[list[Text]] = [
        [
            "model",
            str(terms),
            Number(explained, 5),
            Number(explained / terms, 5),
            Number(test.statistic),
            p_value(test.p),
        ],
        ["residual", str(fit.dof), Number(fit.sse, 5), Number(fit.sse / fit.dof, 5), "", ""],
        ["total" if fit.is_centred else "total (uncentred)", str(terms + fit.dof), Number(fit.sst, 5), "", "", ""],
    ]
    return [Table(["source", "dof", "sum of squares", "mean square", "F", "p"], rows, "Analysis of variance")]


def roles(fit: Estimates, left_out: int) -> Paragraph:
    model = fit.model
    named = {"Data": model.columns, "Constants": model.constants, "Parameters": model.parameters}
    text: list[Inline] = []
    for role, names in named.items():
        text += [f"{role}: ", *symbols(names), ". "] if names else []
    missing = f" ({left_out:,} with missing values left out)" if left_out else ""
    return Paragraph([*text, f"{counted(fit.n, 'row')}{missing}, {fit.dof:,} dof. {weighting(fit)}"])


def _shared(fit: Estimates) -> list[Block]:
    names = {source.name or "an unnamed source": None for source in fit.shared}
    text: list[Inline] = ["The standard errors include what the rows share: ", *symbols(list(names)[:10]), "."]
    return [Paragraph(text)] if names else []


def summary(fit: Estimates, left_out: int) -> list[Block]:
    model = fit.model
    joint = region(fit, (), 0.95).blocks() if len(fit.params) > 1 else []
    return [
        Heading(f"{'Linear' if model.is_linear else 'Nonlinear'} fit of {model.equation.text}"),
        roles(fit, left_out),
        *map(Paragraph, model.notes),
        *_shared(fit),
        parameter_table(fit),
        *(Paragraph(note, caution=True) for note in fit.solution.notes),
        *_correlations(fit),
        *joint,
        *_scatter(fit),
        *_anova(fit),
    ]
