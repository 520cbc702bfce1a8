"""Fits of the same rows side by side: their information criteria, and a test wherever one is nested in another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, Table, Text, Words
from symerr.document.result import Result
from symerr.errors import SymerrError, listed
from symerr.first_order.matrices import same
from symerr.primitives.weights import own_weights, whitened
from symerr.regression.estimation.laws import APPARENT
from symerr.regression.fit import Fit
from symerr.regression.inference.criteria import Criteria, criteria, has_likelihood
from symerr.regression.inference.nesting import is_nested
from symerr.regression.inference.scatter import minimises_deviance, unit_of_scatter
from symerr.regression.results.estimates import Estimates
from symerr.regression.results.phrases import CHI2, NU, count, italic
from symerr.regression.results.significance import Significance, as_risk, chi2_test, f_test
from symerr.regression.solvers.descent import descend
from symerr.regression.solvers.triangles import triangle

_CRITERIA = ("AIC", "AICc", "BIC")
_NOT_NESTED = "the models are not nested: none is a special case of another"
_OTHER_WEIGHTS = "their weights differ"


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`aic`, `aicc` and `bic` are in the order of the fits. With two fits, `statistic` and `p` are of their test."""

    fits: Sequence[Fit]
    tests: Sequence[Significance]  #: of each fit against the largest that is nested in it
    _why_untested: str

    def _criteria(self) -> dict[str, tuple[float, ...]]:
        return dict(zip(Criteria._fields, zip(*map(criteria, self.fits))))

    aic = property(lambda self: self._criteria()["aic"])
    aicc = property(lambda self: self._criteria()["aicc"])
    bic = property(lambda self: self._criteria()["bic"])

    @property
    def best(self) -> Fit:
        """The fit with the least AIC."""
        return self.fits[int(np.argmin(self.aic))]

    def _test(self) -> Significance:
        if len(self.fits) > 2:
            raise SymerrError("more than two fits have no single test", hint="take one of .tests")
        if not self.tests:
            raise SymerrError(
                f"these fits have no test, since {self._why_untested}", hint="compare them by .aic, .aicc or .bic"
            )
        return self.tests[0]

    hypothesis = property(lambda self: self._test().hypothesis)
    distribution = property(lambda self: self._test().distribution)
    statistic = property(lambda self: self._test().statistic)
    dof = property(lambda self: self._test().dof)
    p = property(lambda self: self._test().p)
    rejected = property(lambda self: self._test().rejected)

    def _misfits(self) -> tuple[Text, list[float]] | None:
        """With its title, if they all have one of the same kind. Scatters that set their own weights leave none."""
        fits = self.fits
        if all(fit.family != "normal" for fit in fits):
            return Words("deviance", italic("D")), [fit.deviance for fit in fits]
        if all(fit.weighted for fit in fits):
            return CHI2, [fit.chi2 or 0.0 for fit in fits]
        if any(fit.weighted or fit.has_several_scatters or not _weighted_alike(fits[0], fit) for fit in fits):
            return None
        unit = unit_of_scatter(fits[0]) ** 2
        return f"SSE ({unit})" if unit else "SSE", [fit.sse for fit in fits]

    def _table(self) -> Table:
        header: list[Text] = [Words("fit"), Words("dof", NU)]
        rows: list[list[Text]] = [[Symbol(_label(fit)), count(fit.dof)] for fit in self.fits]
        if misfits := self._misfits():
            header.append(misfits[0])
            rows = [[*cells, Number(misfit)] for cells, misfit in zip(rows, misfits[1])]
        if all(map(has_likelihood, self.fits)):
            header += _CRITERIA
            for cells, fit in zip(rows, self.fits):
                cells += [Number(each, decimals=2) if math.isfinite(each) else "–" for each in criteria(fit)]
        return Table(header, rows, Words(f"Fits of the same {self.fits[0].n:,} rows"))

    def _verdicts(self) -> list[Block]:
        choices: dict[int, list[str]] = {}
        for name, values in zip(_CRITERIA, self._criteria().values()) if all(map(has_likelihood, self.fits)) else ():
            if max(values) < math.inf:
                choices.setdefault(int(np.argmin(values)), []).append(name)
        text: list[Inline] = []
        for at, names in choices.items():
            text += ["; ", f"{listed(names)} prefer{'s' * (len(names) == 1)} ", Symbol(_label(self.fits[at]))]
        found: list[Block] = [Paragraph(Words([*text[1:], "."]))] if text else []
        return found if self.tests else [*found, Paragraph(Words(f"There is no test, since {self._why_untested}."))]

    def blocks(self) -> list[Block]:
        return [self._table(), *self._verdicts(), *(block for test in self.tests for block in test.blocks())]

    def report_blocks(self) -> list[Block]:
        return [self._table(), *self._verdicts(), *(block for test in self.tests for block in test.report_blocks())]

    def data(self) -> Mapping[str, object]:
        found: dict[str, object] = {"fits": [_label(fit) for fit in self.fits], "tests": self.tests}
        if all(map(has_likelihood, self.fits)):
            found |= self._criteria()
        return found | (dict(self.tests[0].data()) if len(self.fits) == 2 and self.tests else {})


def _label(fit: Fit) -> str:
    return fit.name or fit.model.equation.text


def compare(smaller: Fit, larger: Fit | None = None, *more: Fit, alpha: float = 0.05) -> Comparison:
    """Compare two or more fits of the same rows, in any order, by AIC, AICc and BIC.

    Wherever one model is a special case of another, it is also tested against that one, at the level `alpha`.

    >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [1.1, 3.9, 9.2, 15.8, 25.1, 36.0]}
    >>> line, curve = se.fit("y = a + b*x", data), se.fit("y = a + b*x + c*x**2", data)
    >>> found = se.compare(line, curve)
    >>> found.best is curve, found.rejected
    (True, True)
    """
    fits, alpha = [fit for fit in (smaller, larger, *more) if isinstance(fit, Fit)], as_risk(alpha)
    if len(fits) < 2 + len(more):
        hint = "for a list, write compare(*fits); of fits by groups, take one, as in fits[label]"
        raise SymerrError("compare takes two fits or more", hint=hint)
    for fit in fits:
        _require_comparable(smaller, fit)
    tests: list[Significance] = []
    ordered = sorted(fits, key=lambda fit: -fit.dof)
    for at, outer in enumerate(ordered):
        candidates = [fit for fit in reversed(ordered[:at]) if fit.dof > outer.dof and _weighted_alike(fit, outer)]
        if inner := next((fit for fit in candidates if is_nested(fit, outer)), None):
            tests += _tests(inner, outer, alpha)
    return Comparison(
        fits, tests, _NOT_NESTED if all(_weighted_alike(smaller, fit) for fit in fits) else _OTHER_WEIGHTS
    )


def _require_comparable(first: Fit, other: Fit) -> None:
    if other.robust:
        raise SymerrError("a robust fit has no likelihood to compare", hint="test its extra terms, as in: test c = 0")
    if other.whole:
        raise SymerrError("joint fits are compared as a whole, not by one equation")
    pair = f"{_label(first)} and {_label(other)} cannot be compared"
    if first.n != other.n:
        raise SymerrError(
            f"{pair}: their rows differ, {first.n:,} against {other.n:,}", hint="fit both to the same rows"
        )
    if not np.array_equal(first.problem.points[-1], other.problem.points[-1]):
        raise SymerrError(f"{pair}: their left sides or their rows differ")
    if first.family != other.family:
        raise SymerrError(f"{pair}: their likelihoods differ, {first.family} against {other.family}")


def _weighted_alike(a: Estimates, b: Estimates) -> bool:
    """Whether one rule gives the weights of both, though it may take them from each fit's own curve or scatter."""
    if a.equations and b.equations:
        return all(map(_weighted_alike, a.equations, b.equations))
    if {fit.law and fit.law.kind for fit in (a, b)} in (
        {APPARENT},
        {APPARENT, None},
    ):  # each fit's own residuals set it
        return a.weighted == b.weighted and same(_stated_us(a), _stated_us(b))
    if a.weighted != b.weighted or not same(a.law and a.law.law, b.law and b.law.law):
        return False
    return bool(a.law) or not a.weighted or _have_the_same_weights(a, b)


def _stated_us(fit: Estimates) -> Array:
    weighting = fit.estimate.weighting
    return weighting.us[weighting.left]


def _have_the_same_weights(a: Estimates, b: Estimates) -> bool:
    return same(own_weights(a.problem.weights), own_weights(b.problem.weights))


def _tests(smaller: Fit, larger: Fit, alpha: float) -> list[Significance]:
    """With known uncertainties there are two: by the scatter, and by those uncertainties."""
    hypothesis, terms = f"{_label(smaller)} against {_label(larger)}", smaller.dof - larger.dof
    title: list[Inline] = [
        Words("Test of "),
        Symbol(_label(smaller)),
        Words(" against ", " → "),
        Symbol(_label(larger)),
    ]
    gain, found = _gain(smaller, larger), []
    if larger.dof and (larger.family == "normal" or larger.from_scatter or smaller.from_scatter):
        found.append(f_test(hypothesis, gain, terms, larger.solution.misfit, larger.dof).titled(title, alpha))
    if not (smaller.from_scatter or larger.from_scatter or larger.has_several_scatters):
        title = [Words("With the uncertainties taken as known", title)] if found else title
        found.append(chi2_test(hypothesis, gain * gain, terms).titled(title, alpha))
    return found


def _gain(smaller: Estimates, larger: Estimates) -> float:
    """The root of the fall in the deviance."""
    if minimises_deviance(smaller) and minimises_deviance(larger):
        return math.sqrt(max(smaller.deviance - larger.deviance, 0))

    def with_its_weights(values: Array) -> Array:
        return triangle(whitened(smaller.problem.columns(values), larger.at_solution.weights))

    before, after = smaller.solution.misfit, larger.solution.misfit
    if not _have_the_same_weights(smaller, larger):
        before = descend(with_its_weights, smaller.solution.values, smaller.bounds).misfit
    return math.sqrt(max(before - after, 0)) * math.sqrt(before + after)
