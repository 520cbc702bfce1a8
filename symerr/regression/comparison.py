"""Fits of the same rows side by side: their information criteria, and a test wherever one is nested in another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, Table, Text, Words
from symerr.document.result import Result
from symerr.errors import SymerrError, listed
from symerr.first_order.matrices import same
from symerr.primitives.weights import own_weights
from symerr.regression.criteria import Criteria, criteria, has_likelihood
from symerr.regression.estimates import Estimates
from symerr.regression.fit import Fit
from symerr.regression.nesting import is_nested
from symerr.regression.phrases import CHI2, NU, count, italic
from symerr.regression.scatter import unit_of_scatter
from symerr.regression.significance import Significance, as_risk, chi2_test, f_test

_NOT_NESTED = "these models are not nested: the smaller must be a special case of the larger"
_OTHER_WEIGHTS = "these fits have no test, since their weights differ"


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`aic`, `aicc` and `bic` are in the order of the fits. With two fits, `statistic` and `p` are of their test."""

    fits: Sequence[Fit]
    tests: Sequence[Significance]  # of each fit against the largest that is nested in it
    _why_untested: str

    def _criteria(self) -> Criteria:
        return Criteria(*zip(*map(criteria, self.fits)))

    aic = property(lambda self: self._criteria().aic)
    aicc = property(lambda self: self._criteria().aicc)
    bic = property(lambda self: self._criteria().bic)

    @property
    def best(self) -> Fit:
        """The fit with the least AIC."""
        return self.fits[int(np.argmin(self.aic))]

    def _test(self) -> Significance:
        if len(self.fits) > 2:
            raise SymerrError("more than two fits have no single test", hint="take one of .tests")
        if not self.tests:
            raise SymerrError(self._why_untested, hint="compare them by .aic, .aicc or .bic")
        return self.tests[0]

    hypothesis = property(lambda self: self._test().hypothesis)
    distribution = property(lambda self: self._test().distribution)
    statistic = property(lambda self: self._test().statistic)
    dof = property(lambda self: self._test().dof)
    p = property(lambda self: self._test().p)
    rejected = property(lambda self: self._test().rejected)

    def _table(self) -> Table:
        are_normal, are_known = self.fits[0].family == "normal", all(fit.weighted for fit in self.fits)
        units = {unit_of_scatter(fit) ** 2 for fit in self.fits}
        sse = f"SSE ({unit})" if len(units) == 1 and (unit := units.pop()) else "SSE"
        misfit = Words("deviance", italic("D")) if not are_normal else CHI2 if are_known else sse
        header: list[Text] = [Words("fit"), Words("dof", NU), misfit]
        rows: list[list[Text]] = [[Symbol(_label(fit)), count(fit.dof), Number(fit.deviance)] for fit in self.fits]
        if all(map(has_likelihood, self.fits)):
            header += ["AIC", "AICc", "BIC"]
            for cells, fit in zip(rows, self.fits):
                cells += [Number(each, decimals=2) if math.isfinite(each) else "–" for each in criteria(fit)]
        return Table(header, rows, Words(f"Fits of the same {self.fits[0].n:,} rows"))

    def _preferred(self) -> list[Block]:
        if not all(map(has_likelihood, self.fits)):
            return []
        choices: dict[int, list[str]] = {}
        for name, values in zip(("AIC", "AICc", "BIC"), self._criteria()):
            if max(values) < math.inf:
                choices.setdefault(int(np.argmin(values)), []).append(name)
        text: list[Inline] = []
        for at, names in choices.items():
            text += ["; ", f"{listed(names)} prefer{'s' * (len(names) == 1)} ", Symbol(_label(self.fits[at]))]
        untested = "" if self.tests else _sentence_for(self._why_untested)
        return [Paragraph(Words([*text[1:], f".{untested}"]))]

    def blocks(self) -> list[Block]:
        return [self._table(), *self._preferred(), *(block for test in self.tests for block in test.blocks())]

    def report_blocks(self) -> list[Block]:
        return [self._table(), *self._preferred(), *(block for test in self.tests for block in test.report_blocks())]

    def data(self) -> Mapping[str, Any]:
        found: dict[str, Any] = {"fits": [_label(fit) for fit in self.fits], "tests": self.tests}
        if all(map(has_likelihood, self.fits)):
            found |= self._criteria()._asdict()
        return found | (dict(self.tests[0].data()) if len(self.fits) == 2 and self.tests else {})


def _sentence_for(cause: str) -> str:
    reason = "no model is a special case of another" if cause == _NOT_NESTED else "their weights differ"
    return f" There is no test, since {reason}."


def _label(fit: Fit) -> str:
    return fit.name or fit.model.equation.text


def compare(smaller: Fit, larger: Fit | None = None, *more: Fit, alpha: float = 0.05) -> Comparison:
    """Two or more fits of the same rows, in any order."""
    fits, alpha = [smaller, larger, *more], as_risk(alpha)
    if not all(isinstance(fit, Fit) for fit in fits):
        raise SymerrError("compare takes two fits or more", hint="of fits by groups, take one, as in fits[label]")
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
    return a.family != "normal" or same(own_weights(a.problem.weights), own_weights(b.problem.weights))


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
    if larger.dof and (larger.family == "normal" or larger.from_scatter):
        found.append(f_test(hypothesis, gain, terms, larger.solution.misfit, larger.dof).titled(title, alpha))
    if not (smaller.from_scatter or larger.from_scatter):
        title = [Words("With the uncertainties taken as known", title)] if found else title
        found.append(chi2_test(hypothesis, gain * gain, terms).titled(title, alpha))
    return found


def _gain(smaller: Estimates, larger: Estimates) -> float:
    """The root of the fall in the deviance."""
    if larger.family != "normal":
        return math.sqrt(max(smaller.deviance - larger.deviance, 0))
    before, after = smaller.solution.misfit, larger.solution.misfit
    return math.sqrt(max(before - after, 0)) * math.sqrt(before + after)
