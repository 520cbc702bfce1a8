"""A fit's summary as a document: in full, or as briefly as a report wants it."""

import math
from dataclasses import replace
from decimal import Decimal

from symerr.document.math import Glyph, Math, applied, row
from symerr.document.model import (
    Advice,
    Block,
    Heading,
    Inline,
    Number,
    Paragraph,
    Symbol,
    Table,
    Text,
    Words,
    inlines,
    percent,
    symbols,
    uncertainty,
)
from symerr.document.rounding import round_pair
from symerr.errors import counted
from symerr.graph.walk import ancestry, sources_of
from symerr.inputs.notation import is_exact
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.widening import widening
from symerr.regression.inference.region import region
from symerr.regression.inference.scatter import (
    carried_p,
    dispersion_p,
    has_equal_weights,
    moves_points,
    unit_of_scatter,
)
from symerr.regression.model.fit_model import FitModel
from symerr.regression.results.estimates import Estimates
from symerr.regression.results.phrases import (
    CHI2,
    LEAST_P,
    LEAST_P_IN_A_REPORT,
    NEXT,
    NU,
    R2,
    between,
    count,
    interval_title,
    italic,
    p_stated,
    p_value,
    stated,
    with_dof,
)
from symerr.regression.results.significance import ratio, t_test
from symerr.sampling.distributions import coverage_factor

_MOST_IN_A_MATRIX = 12
_UNLIKELY = 0.01  # a χ² this far into either tail gets a caution


def _has_r2(fit: Estimates) -> bool:
    """R² and the analysis of variance are those of least squares with one left side and an exact right side."""
    return (
        fit.family == "normal" and fit.dof > 0 and not (fit.robust or fit.equations or fit.whole or moves_points(fit))
    )


def first_order_interval(parameter: Quantity, p: float) -> tuple[float, float]:
    """The estimate ± t standard errors, which goes with the t test beside it."""
    value, half_width = float(parameter.value), float(coverage_factor(p, parameter.dof) * parameter.u)
    return value - half_width, value + half_width


def _to_one_power(numbers: tuple[float, ...], u: float) -> list[Math]:
    """Rounded to this u. If any needs a power of ten, all have the same."""
    if not 0 < u < math.inf or not any(round_pair(number, u).exponent for number in numbers):
        return [Number(number, 10, u=u) for number in numbers]
    power = math.floor(math.log10(max(map(abs, numbers))))
    *scaled, u = (float(Decimal(each).scaleb(-power)) for each in (*numbers, u))
    return [row(Number(number, 10, u=u), Glyph(str(power), "power")) for number in scaled]


def _parameter_table(fit: Estimates, is_brief: bool, caption: Text) -> Table:
    has_units = any(each.unit for each in fit.estimates.values())
    rows: list[list[Text]] = []
    for name, each in fit.estimates.items():
        u = float(each.u)
        value, low, high = _to_one_power((float(each.value), *first_order_interval(each, 0.95)), u)
        test = t_test(name, ratio(float(each.value), u), float(each.dof))
        tested: list[Text] = [] if is_brief else [Number(test.statistic, 3), p_value(test.p)]
        error = uncertainty(u) if u else Number(u)
        rows.append([Symbol(name), value, error, *[each.unit] * has_units, *tested, between(low, high)])
    is_t = any(each.dof < math.inf for each in fit.estimates.values())
    header: list[Text] = [Words("parameter"), Words("estimate"), Words("standard error", italic("u"))]
    header += [*[Words("unit")] * has_units, *([] if is_brief else [italic("t" if is_t else "z"), italic("p")])]
    return Table([*header, interval_title(0.95)], rows, caption, align="lrrl" if has_units else "")


def _correlations(fit: Estimates) -> list[Block]:
    if not 1 < len(fit.estimates) <= _MOST_IN_A_MATRIX:
        return []
    names, matrix = list(map(Symbol, fit.estimates)), fit.correlation
    decimals = 3 if abs(matrix[matrix != 1]).max(initial=0) < 0.999 else 6
    if len(names) == 2:
        r = Number(matrix[0, 1], decimals=decimals)
        sentence: list[Inline] = ["The correlation of ", names[0], " and ", names[1], " is ", r, "."]
        return [Paragraph(Words(sentence, stated(applied(italic("r"), *names), r)))]
    rows: list[list[Inline]] = [
        [name, *(Number(r, decimals=decimals) if column < at else "" for column, r in enumerate(matrix[at, :-1]))]
        for at, name in enumerate(names)
    ]
    return [Table(["", *names[:-1]], rows[1:], Words("Correlations", italic("r")))]


def _chi2(fit: Estimates, least_p: float) -> list[Paragraph]:
    if fit.chi2 is None or fit.robust or not fit.dof:
        return []
    per_dof = Number(fit.chi2 / fit.dof, 3)
    reduced = Words(*(stated(row(CHI2, Glyph("/", "sign"), dof), per_dof) for dof in (Glyph("dof", "upright"), NU)))
    text: list[Inline] = [stated(CHI2, Number(fit.chi2)), Words(with_dof(fit.dof).text), NEXT, reduced]
    p, allowed = fit.chi2_p or 0.0, "the stated uncertainties allow"
    if fit.family != "normal" and fit.has_rows and fit.stated_us is None:
        p, allowed, deviance = dispersion_p(fit), "counting allows", Number(fit.deviance)
        text = [Words(["The deviance is ", deviance, ". Pearson's "], [stated(italic("D"), deviance), "; "]), *text]
    if fit.stated_us is None:
        text += [NEXT, p_stated(p, least_p)]
    else:  # this χ² has no known distribution, so another measure decides on the caution
        p = carried_p(fit)
    found = [Paragraph([*text, Words(".")])]
    if _UNLIKELY <= p <= 1 - _UNLIKELY:
        return found
    verdict = f"The scatter is {'larger' if p < _UNLIKELY else 'smaller'} than {allowed}."
    return [*found, Paragraph(Words(verdict)) if fit.rescaled else Paragraph(verdict, caution=True)]


def _scatter(fit: Estimates, is_brief: bool) -> list[Paragraph]:
    if not fit.dof or (not fit.from_scatter and (is_brief or fit.family != "normal" or fit.stated_us is not None)):
        return []
    label = "Residual standard deviation " if has_equal_weights(fit) else "At a weight of one, the scatter is "
    label = "Relative to the stated uncertainties, the scatter is " if fit.weighted else label
    label = "From the median absolute residual, the scale is " if fit.robust else label
    size, unit = fit.s, str(unit_of_scatter(fit))
    s = stated(italic("s"), uncertainty(size, unit) if is_brief and size else Number(size, 3, unit))
    interval: list[Inline] = []
    if not (is_brief or fit.robust or (moves_points(fit) and not fit.weighted)):
        interval = [" (", interval_title(0.95, " "), *between(*(Number(end, 3) for end in fit.s_interval())), ")"]
    return [Paragraph([Words(label), s, *interval, Words(".")])]


def _goodness(fit: Estimates, is_brief: bool) -> list[Paragraph]:
    """Equations that set their own weights each have their own."""
    if fit.equations and not fit.weighted:
        found = []
        for part in fit.equations:
            title: list[Inline] = [Words("For "), Symbol(part.model.left_text), ": "]
            own = _goodness(part, is_brief)
            found += [replace(each, text=[*title, *inlines(each.text)]) for each in own]
        return found
    return [
        *_chi2(fit, LEAST_P_IN_A_REPORT if is_brief else LEAST_P),
        *_scatter(fit, is_brief),
        *_explained(fit, is_brief),
    ]


def _explained(fit: Estimates, is_brief: bool) -> list[Paragraph]:
    if not _has_r2(fit) or (is_brief and not (fit.curve.is_linear and has_equal_weights(fit))):
        return []
    digits = 4 if fit.r2 < 0.999 else 5 if is_brief and fit.r2 < 0.9999 else 7
    text: list[Inline] = [] if fit.is_centred else [Words(["With no intercept, ", R2, " is uncentred: "])]
    text.append(stated(R2, Number(fit.r2, digits)))
    if not is_brief:
        text.append(Words([", adjusted ", stated(R2, Number(fit.r2_adjusted, digits))]))
    if not is_brief and has_equal_weights(fit) and fit.has_rows and fit.cv < 10 and not fit.model.left.unit.offset:
        cv = percent(fit.cv) if fit.cv > 0.01 else Number(100 * fit.cv, 2, "%")
        text.append(Words([", coefficient of variation ", cv]))
    return [Paragraph([*text, Words(".")])]


def _anova(fit: Estimates) -> list[Block]:
    if not fit.curve.is_linear or not _has_r2(fit) or not (test := fit.f):
        return []
    terms, explained = int(test.dof[0]), max(fit.sst - fit.sse, 0)
    figures: list[Text] = [Number(explained, 5), Number(explained / terms, 5), Number(test.statistic), p_value(test.p)]
    total = Words("total" if fit.is_centred else "total (uncentred)", italic("y"))
    rows: list[list[Text]] = [
        [Words("model", Symbol("y_hat")), str(terms), *figures],
        [Words("residual", italic("e")), str(fit.dof), Number(fit.sse, 5), Number(fit.sse / fit.dof, 5), "", ""],
        [total, str(terms + fit.dof), Number(fit.sst, 5), "", "", ""],
    ]
    header: list[Text] = [Words("source"), Words("dof", NU), Words("sum of squares", "SS"), Words("mean square", "MS")]
    return [Table([*header, italic("F"), italic("p")], rows, Words("Analysis of variance"))]


def _constants(fit: Estimates) -> list[str]:
    return list(dict.fromkeys(name for part in fit.equations or [fit] for name in part.model.constants))


def _roles(fit: Estimates) -> Words:
    models = [part.model for part in fit.equations or [fit]]
    columns = dict.fromkeys(name for model in models for name in (*model.columns, *model.levels.values()))
    named = {"Data": list(columns), "Constants": _constants(fit), "Parameters": fit.model.parameters}
    return Words([part for role, names in named.items() if names for part in (f"{role}: ", *symbols(names), ". ")])


def _rows_used(fit: Estimates, condition: Inline | None) -> Words:
    where: list[Inline] = [" where ", condition] if condition else []
    missing = f" ({fit.left_out:,} with missing values left out)" if fit.left_out else ""
    sizes: list[Inline] = [stated(italic("n"), count(fit.n)), "; ", stated(NU, count(fit.dof))]
    sentence: list[Inline] = [counted(fit.n, "row"), *where, f"{missing}, {fit.dof:,} dof. {fit.weighting}"]
    return Words(sentence, [condition, "; ", *sizes] if condition else sizes)


def model_notes(model: FitModel) -> list[Paragraph]:
    """What follows the semicolon in a note says what to type."""
    parts = [note.removesuffix(".").partition("; ") for note in model.notes]
    return [Paragraph(Words([fact, Advice(mark + advice), "."])) for fact, mark, advice in parts]


def _shared(fit: Estimates) -> list[Paragraph]:
    """A source goes by the constant that brings it, or else by its own name."""
    if not fit.shared:
        return []
    parts = (fit.equations or [fit]) if fit.has_rows else []
    constants = {name: part.problem.data.given[name] for part in parts for name in part.model.constants}
    brought = set(sources_of(ancestry(list(constants.values()))))
    names = [name for name, constant in constants.items() if not is_exact(constant)]
    names += [source.name for source in fit.shared if source.name and source not in brought]
    which: list[Inline] = [": ", *symbols(list(dict.fromkeys(names))[:10])] if names else []
    return [Paragraph(Words(["The standard errors include what the rows share", *which, "."]))]


def _remarks(fit: Estimates) -> list[Paragraph]:
    found = [
        Paragraph([Symbol(name), " is held at its bound, which its u and interval do not allow for."], caution=True)
        for name in fit.solution.held
    ]
    if not fit.equations and not fit.whole and (ratio := widening(fit.solution)) > 1.05:
        cause = "The right side's columns are nearly as uncertain as they are spread"
        effect = f"the standard errors are up to {ratio:.2g} times those of the usual formula"
        found.append(Paragraph(f"{cause}, so {effect}.", caution=True))
    other: list[Inline] = []
    for name, value in fit.mirror.items():
        other += [", ", Symbol(name), " = ", Number(value, 3, fit.estimates[name].unit)]
    return [*found, Paragraph(Words(["The same curve also has ", *other[1:], "."]))] if other else found


def heading(fit: Estimates) -> Heading:
    text = fit.model.text if fit.whole else fit.model.equation.text
    return Heading(f"{'Linear' if fit.curve.is_linear else 'Nonlinear'} fit of {text}")


def full_summary(fit: Estimates, condition: Inline | None, caption: Text = "") -> list[Block]:
    """`condition` is how the rows were chosen, and `caption` is that of the parameters."""
    return [
        Paragraph([_roles(fit), _rows_used(fit, condition)]),
        *model_notes(fit.model),
        *_shared(fit),
        _parameter_table(fit, is_brief=False, caption=caption),
        *_remarks(fit),
        *_correlations(fit),
        *(region(fit, (), 0.95).blocks() if len(fit.estimates) > 1 else []),
        *_goodness(fit, is_brief=False),
        *_anova(fit),
    ]


def brief_summary(fit: Estimates, condition: Inline | None, caption: Text) -> list[Block]:
    """The parameters, one paragraph on the rest, and any cautions."""
    about = [
        Paragraph(_rows_used(fit, condition)),
        *model_notes(fit.model),
        *_shared(fit),
        *(each for each in _correlations(fit) if isinstance(each, Paragraph)),
        *_goodness(fit, is_brief=True),
    ]
    cautions = [each for each in about if each.caution]
    return [
        _parameter_table(fit, is_brief=True, caption=caption),
        _run_on([each for each in about if not each.caution]),
        *cautions,
        *_remarks(fit),
    ]


def _run_on(paragraphs: list[Paragraph]) -> Paragraph:
    text: list[Inline] = []
    for paragraph in paragraphs:
        has_signs = any(not isinstance(part, Words) or part.signs for part in inlines(paragraph.text))
        text += [Words(" ", "; " * has_signs), *inlines(paragraph.text)]
    return Paragraph(text[1:])
