"""The checks of a fit's assumptions."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Inline, Number, Paragraph, Words
from symerr.document.result import Result
from symerr.errors import listed
from symerr.primitives.weights import whitened
from symerr.regression.estimates import Estimates
from symerr.regression.phrases import LEAST_P, LEAST_P_IN_A_REPORT, p_stated
from symerr.regression.residuals import Influence, influence
from symerr.regression.scatter import dispersion_p, fitted_values
from symerr.regression.significance import as_risk, f_test, special, two_sided_p
from symerr.regression.triangles import triangle

_LEAST_DOF = 4  # fewer residuals can show nothing
_MOST_FOR_SHAPIRO = 5000
_HIGH_INFLATION = 10
_HIGH_LEVERAGE, _TIMES_THE_USUAL_WEIGHT = 0.9, 100
_HIGH_COOK = 1
_ROUNDING = 1e-7  # of a term's length: what is left of it, if the model already holds it


@dataclass(frozen=True)
class Assumption:
    name: str
    test: str
    statistic: float
    p: float | None
    ok: bool
    verdict: str

    def sentence(self, least_p: float) -> Paragraph:
        chance: list[Inline] = [] if self.p is None else [", ", p_stated(self.p, least_p)]
        evidence: list[Inline] = [f"{self.test} ", Number(self.statistic, 3), *chance]
        text: list[Inline] = [f"{self.name[0].upper()}{self.name[1:]}: {self.verdict} (", *evidence, ")."]
        return Paragraph(Words(text) if self.ok else text, caution=not self.ok)


@dataclass(frozen=True, repr=False)
class Diagnostics(Result):
    checks: dict[str, Assumption]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks.values())

    def _sentences(self, least_p: float) -> list[Block]:
        found: list[Block] = [check.sentence(least_p) for check in self.checks.values()]
        if not any(name.startswith("independence") for name in self.checks):
            found.insert(0, Paragraph(Words("The residuals are too few, or too small, to show anything.")))
        return found

    def blocks(self) -> list[Block]:
        return self._sentences(LEAST_P)

    def report_blocks(self) -> list[Block]:
        return self._sentences(LEAST_P_IN_A_REPORT)


class _Test(NamedTuple):
    name: str
    test: str
    statistic: float
    p: float
    good: str
    bad: str

    def judged(self, alpha: float) -> Assumption:
        ok = bool(self.p >= alpha)
        return Assumption(self.name, self.test, float(self.statistic), float(self.p), ok, self.good if ok else self.bad)


def diagnostics(fit: Estimates, alpha: float) -> Diagnostics:
    alpha, problem = as_risk(alpha), fit.at_solution
    columns = whitened(problem.columns(fit.solution.values), problem.weights)
    rounding = 1e-13 * np.abs(whitened(problem.points[-1], problem.weights)).max()
    has_residuals = fit.dof >= _LEAST_DOF and bool(np.ptp(columns[-1]) > rounding)
    checks = [test.judged(alpha) for test in _tests(fit, columns)] if has_residuals else []
    if fit.dof:
        checks.append(_ruling_row(fit, influence(fit), alpha if has_residuals and not fit.robust else 0.0))
    if len(fit.estimates) > 1:
        checks.append(_collinearity(fit, columns[:-1]))
    return Diagnostics({check.name: check for check in checks})


def _predictors(fit: Estimates) -> list[Array]:
    return [each for each in fit.problem.points[:-1] if each.ndim]


def _tests(fit: Estimates, columns: Array) -> list[_Test]:
    residuals, basis = columns[-1] / np.abs(columns[-1]).max(), fit.solution.factor.T @ columns[:-1]
    if fit.family == "normal":
        regressors = [row for row in fit.at_solution.columns(fit.solution.values)[:-1] if np.ptp(row)]
        if not (fit.model.is_linear and regressors and fit.is_centred):
            regressors = _predictors(fit) or [np.arange(fit.n)]
        found = [_normality(residuals), _constant_variance(residuals, regressors)]
    else:
        found = [] if fit.from_scatter else [_dispersion(fit)]
    return [*found, _independence(residuals, basis), *_curvature(fit, residuals, basis)]


def _normality(residuals: Array) -> _Test:
    from scipy import stats

    are_few = residuals.size <= _MOST_FOR_SHAPIRO
    test, run = ("Shapiro–Wilk W =", stats.shapiro) if are_few else ("Jarque–Bera", stats.jarque_bera)
    bad = "the residuals do not look normal, so look for outliers and distrust prediction intervals"
    statistic, p = run(residuals)
    return _Test("normality", test, statistic, p, "the residuals look normal", bad)


def _constant_variance(residuals: Array, regressors: list[Array]) -> _Test:
    """Koenker's form of the Breusch–Pagan test, which does not rest on normality."""
    explained = triangle(np.array([np.ones(residuals.size), *regressors, residuals**2]))[1:, -1] ** 2
    statistic = residuals.size * explained[:-1].sum() / (explained.sum() or 1.0)
    bad = "the scatter changes along the data, so give the rows uncertainties or transform the left side"
    p = special().chdtrc(len(regressors), statistic)
    return _Test("constant variance", "Breusch–Pagan", statistic, p, "the scatter looks the same everywhere", bad)


def _dispersion(fit: Estimates) -> _Test:
    good = "the scatter is that of counting"
    bad = "the scatter is larger than that of counting, so each u is too small unless it is rescaled"
    return _Test("dispersion", "χ²/dof", fit.sse / fit.dof, dispersion_p(fit), good, bad)


def _independence(residuals: Array, basis: Array) -> _Test:
    """Durbin–Watson, against the normal with its exact mean and variance for this orthonormal basis."""
    (count, rows), steps = basis.shape, np.diff(basis)
    statistic, dof = np.sum(np.diff(residuals) ** 2) / np.sum(residuals**2), rows - count
    first = 2 * (rows - 1) - np.sum(steps**2)
    second = 2 * (3 * rows - 4) - 2 * np.sum(np.diff(steps, prepend=0, append=0) ** 2) + np.sum((steps @ steps.T) ** 2)
    deviation = math.sqrt(2 * (second - first**2 / dof) / (dof * (dof + 2)))
    p = two_sided_p((statistic - first / dof) / deviation, math.inf)
    bad = "neighbouring residuals are related, so the model may miss a curve or a drift, and each u may be wrong"
    return _Test("independence", "Durbin–Watson", statistic, p, "neighbouring residuals look unrelated", bad)


def _curvature(fit: Estimates, residuals: Array, basis: Array) -> list[_Test]:
    """Ramsey's RESET for the one added term that helps most, with Bonferroni's allowance for the choice."""
    if not (terms := _bent_terms(fit, basis)):
        return []
    residuals = residuals - basis @ residuals @ basis
    best = max(terms, key=lambda term: abs(term @ residuals))
    along = float(best @ residuals)
    found = f_test("no curvature", along, 1, float(np.linalg.norm(residuals - along * best)), fit.dof - 1)
    good, bad = "the residuals show no bend", "the residuals bend, so the model has the wrong shape"
    return [_Test("curvature", "RESET F =", found.statistic, min(1.0, len(terms) * found.p), good, bad)]


def _bent_terms(fit: Estimates, basis: Array) -> list[Array]:
    """What the model lacks of the square and the cube of the fitted values and of each column, at unit length."""
    terms: list[Array] = []
    for column in [fitted_values(fit), *_predictors(fit)]:
        if (span := np.ptp(column)) <= _ROUNDING * np.abs(column).max():
            continue
        centred = (column - column.mean()) / span
        for power in whitened(np.array([centred**2, centred**3]), fit.at_solution.weights):
            term = power - basis @ power @ basis
            size = np.linalg.norm(term)
            if size > _ROUNDING * np.linalg.norm(power) and all(abs(term @ each) < 0.999 * size for each in terms):
                terms.append(term / size)
    return terms


def _ruling_row(fit: Estimates, rows: Influence, alpha: float) -> Assumption:
    """A row rules if the others say next to nothing of the curve there, or if it is an outlier that moves the curve."""
    at = int(rows.leverage.argmax())
    leverage, usual_odds = min(float(rows.leverage[at]), 1.0), len(fit.estimates) / fit.dof
    if leverage > _HIGH_LEVERAGE and leverage > (1 - leverage) * _TIMES_THE_USUAL_WEIGHT * usual_odds:
        verdict = f"the fit rests on {fit.problem.data.place(at)}, which no other row can check"
        return Assumption("influence", "leverage", leverage, None, False, verdict)
    at = int(np.nan_to_num(rows.cooks_distance).argmax())
    p = fit.n * two_sided_p(float(rows.deleted[at]), fit.scale_dof - 1) if alpha else 1.0
    if rows.cooks_distance[at] > _HIGH_COOK and p < alpha:
        verdict = f"{fit.problem.data.place(at)}, is an outlier that pulls the fit"
        return Assumption("influence", "Cook's distance", float(rows.cooks_distance[at]), p, False, verdict)
    return Assumption("influence", "largest leverage", leverage, None, True, "no single row rules the fit")


def _collinearity(fit: Estimates, columns: Array) -> Assumption:
    """Terms in one column, as in a polynomial, are alike by the model's nature, which is no fault of the data."""
    intercept = fit.curve.intercept if fit.model.is_linear else None
    if intercept is not None:
        constant = columns[intercept] / np.linalg.norm(columns[intercept])
        columns = columns - np.outer(columns @ constant, constant)
    inflation = (np.hypot.reduce(fit.solution.factor, axis=1) * np.hypot.reduce(columns, axis=1)) ** 2
    verdict = "the terms are well apart"
    if high := [name for name, factor in zip(fit.estimates, inflation) if factor > _HIGH_INFLATION]:
        verdict = (
            f"the terms of {listed(high)} are much alike, so they are poorly known one by one; predictions still hold"
        )
    ok = not high or len(_predictors(fit)) < 2
    return Assumption("collinearity", "largest VIF", float(inflation.max()), None, ok, verdict)
