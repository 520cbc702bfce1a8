"""A fit row by row, and the checks of its assumptions."""

import math
from dataclasses import dataclass

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.document.model import Block, Inline, Number, Paragraph, Table, Text
from symerr.document.result import Result
from symerr.errors import listed
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import effective_dof
from symerr.primitives.weights import own_weights
from symerr.quantities.arguments import as_probability
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity, operand
from symerr.regression.estimates import Estimates
from symerr.regression.problem import whitened
from symerr.regression.significance import p_text, special, two_sided_p
from symerr.regression.triangles import triangle
from symerr.sampling.distributions import coverage_factor

_ROWS_SHOWN = 50
_LEVEL = 0.05
_LEAST_DOF = 4  # fewer residuals can show nothing
_MOST_FOR_SHAPIRO = 5000
_HIGH_INFLATION = 10


@dataclass(frozen=True, repr=False)
class RowStatistics(Result):
    """Arrays with an entry for each row used."""

    p: float
    index: Index
    observed: Array
    fitted: Array
    fitted_u: Array
    mean_interval: tuple[Array, Array]
    prediction_interval: tuple[Array, Array]
    residual: Array
    studentised: Array  # the residual over its own standard deviation
    deleted: Array  # the same, with the scatter taken from the other rows
    leverage: Array
    cooks_distance: Array

    def blocks(self) -> list[Block]:
        chosen = np.sort(np.argsort(-np.nan_to_num(self.cooks_distance))[:_ROWS_SHOWN])
        percent = f"{100 * self.p:g}%"
        header = [
            "index",
            "observed",
            "fitted",
            f"mean {percent}",
            f"new {percent}",
            "residual",
            "student.",
            "leverage",
            "Cook",
        ]
        caption = (
            "Rows"
            if chosen.size == self.index.size
            else f"The {chosen.size} most influential of {self.index.size:,} rows"
        )
        usual_u = float(np.median(self.fitted_u))
        return [Table(header, [self._cells(row, usual_u) for row in chosen], caption, align="r")]

    def _cells(self, row: int, usual_u: float) -> list[Text]:
        def shown(numbers: Array) -> Number:
            return Number(numbers[row], 6, u=usual_u)

        intervals: list[Text] = [
            [shown(a), " to ", shown(b)] for a, b in (self.mean_interval, self.prediction_interval)
        ]
        sizes = [
            Number(self.studentised[row], decimals=2),
            Number(self.leverage[row], decimals=3),
            Number(self.cooks_distance[row], decimals=3),
        ]
        return [
            str(self.index[row]),
            shown(self.observed),
            shown(self.fitted),
            *intervals,
            shown(self.residual),
            *sizes,
        ]


def row_us(fit: Estimates) -> Array:
    """The standard deviation of one observation in each row."""
    weights = own_weights(fit.at_solution.weights)
    if weights is None:
        return np.full(fit.n, fit.scale)
    return fit.scale * (1 / weights if weights.ndim == 1 else np.linalg.norm(np.linalg.inv(weights), axis=1))


def _lengths(vectors: Array) -> Array:
    """Of each column. Scaling keeps the squares in range, at a fraction of the time that hypot takes."""
    scale = np.abs(vectors).max(axis=0)
    scaled = vectors / np.maximum(scale, 5e-324)
    return scale * np.sqrt(np.einsum("ij,ij->j", scaled, scaled))


def row_statistics(fit: Estimates, p: float) -> RowStatistics:
    problem, solution = fit.at_solution, fit.solution
    k: Numbers = coverage_factor(as_probability(p), fit.scale_dof)
    columns = problem.columns(solution.values)
    fitted_u, observed = _lengths(fit.factor.T @ columns[:-1]), fit.problem.points[-1]
    if fit.shared:  # the mean at each row's x, as `predict` gives it
        given, at = problem.data.given, zip(fit.model.variables, problem.points)
        args = [*fit.params.values(), *(operand(point) if point.ndim else given[name] for name, point in at)]
        found = first_order(apply(Quantity, fit.model.right, args))
        fitted_u = found.u * np.ones(fit.n)
        k = coverage_factor(as_probability(p), effective_dof(found.jacobian, found.u))
    fitted, new_u = observed - fit.residuals, _lengths(np.array([fitted_u, row_us(fit)]))
    spread = whitened(solution.factor.T @ columns[:-1], problem.weights)
    leverage = np.einsum("ij,ij->j", spread, spread)
    with np.errstate(all="ignore"):
        studentised = whitened(columns[-1], problem.weights) / (fit.scale * np.sqrt(1 - leverage))
        deleted = studentised * np.sqrt((fit.dof - 1) / (fit.dof - studentised**2)) if fit.from_scatter else studentised
        cook = studentised**2 * leverage / (len(fit.params) * (1 - leverage))
    index = np.arange(fit.n) if problem.data.kept is None else problem.data.kept
    mean, new = ((fitted - k * u, fitted + k * u) for u in (fitted_u, new_u))
    return RowStatistics(
        p, index, observed, fitted, fitted_u, mean, new, fit.residuals, studentised, deleted, leverage, cook
    )


@dataclass(frozen=True)
class Assumption:
    name: str
    test: str
    statistic: float
    p: float | None
    ok: bool
    verdict: str


@dataclass(frozen=True, repr=False)
class Diagnostics(Result):
    checks: dict[str, Assumption]  # "normality", "constant variance", "independence" and "collinearity"

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks.values())

    def blocks(self) -> list[Block]:
        found: list[Block] = []
        for check in self.checks.values():
            evidence: list[Inline] = [
                Number(check.statistic, 3),
                *([] if check.p is None else [", ", *p_text(check.p)]),
            ]
            text = f"{check.name.capitalize()}: {check.verdict} ({check.test} "
            found.append(Paragraph([text, *evidence, ")."], caution=not check.ok))
        if "normality" not in self.checks:
            found.insert(0, Paragraph("The residuals are too few, or too small, to show anything."))
        return found


def diagnostics(fit: Estimates) -> Diagnostics:
    problem = fit.at_solution
    columns = whitened(problem.columns(fit.solution.values), problem.weights)
    checks = []
    if (
        fit.dof >= _LEAST_DOF
        and np.ptp(columns[-1]) > 1e-13 * np.abs(whitened(problem.points[-1], problem.weights)).max()
    ):
        residuals = columns[-1] / np.abs(columns[-1]).max()
        predictors = [each for each in fit.problem.points[:-1] if each.ndim] or [np.arange(fit.n)]
        regressors = [row for row in problem.columns(fit.solution.values)[:-1] if np.ptp(row)]
        regressors = regressors if fit.model.is_linear and regressors and fit.is_centred else predictors
        basis = fit.solution.factor.T @ columns[:-1]
        checks += [_normality(residuals), _constant_variance(residuals, regressors), _independence(residuals, basis)]
    if len(fit.params) > 1:
        checks.append(_collinearity(fit, columns[:-1]))
    return Diagnostics({check.name: check for check in checks})


def _judged(name: str, test: str, statistic: float, p: float, good: str, bad: str) -> Assumption:
    return Assumption(name, test, float(statistic), float(p), bool(p >= _LEVEL), good if p >= _LEVEL else bad)


def _normality(residuals: Array) -> Assumption:
    from scipy import stats

    test, run = (
        ("Shapiro–Wilk W =", stats.shapiro)
        if residuals.size <= _MOST_FOR_SHAPIRO
        else ("Jarque–Bera", stats.jarque_bera)
    )
    bad = "the residuals do not look normal, so look for outliers and distrust prediction intervals"
    statistic, p = run(residuals)
    return _judged("normality", test, statistic, p, "the residuals look normal", bad)


def _constant_variance(residuals: Array, regressors: list[Array]) -> Assumption:
    """Koenker's form of the Breusch–Pagan test, which does not rest on normality."""
    explained = triangle(np.array([np.ones(residuals.size), *regressors, residuals**2]))[1:, -1] ** 2
    statistic = residuals.size * explained[:-1].sum() / (explained.sum() or 1.0)
    bad = "the scatter changes along the data, so give the rows uncertainties or transform the left side"
    p = special().chdtrc(len(regressors), statistic)
    return _judged("constant variance", "Breusch–Pagan", statistic, p, "the scatter looks the same everywhere", bad)


def _independence(residuals: Array, basis: Array) -> Assumption:
    """Durbin–Watson, against the normal with its exact mean and variance for this orthonormal basis."""
    (count, rows), steps = basis.shape, np.diff(basis)
    statistic, dof = np.sum(np.diff(residuals) ** 2) / np.sum(residuals**2), rows - count
    first = 2 * (rows - 1) - np.sum(steps**2)
    second = 2 * (3 * rows - 4) - 2 * np.sum(np.diff(steps, prepend=0, append=0) ** 2) + np.sum((steps @ steps.T) ** 2)
    deviation = math.sqrt(2 * (second - first**2 / dof) / (dof * (dof + 2)))
    p = two_sided_p((statistic - first / dof) / deviation, math.inf)
    bad = "neighbouring residuals are related, so the model may miss a curve or a drift, and each u may be wrong"
    return _judged("independence", "Durbin–Watson", statistic, p, "neighbouring residuals look unrelated", bad)


def _collinearity(fit: Estimates, columns: Array) -> Assumption:
    intercept = fit.model.intercept if fit.model.is_linear else None
    if intercept is not None:
        constant = columns[intercept] / np.linalg.norm(columns[intercept])
        columns = columns - np.outer(columns @ constant, constant)
    inflation = (np.hypot.reduce(fit.solution.factor, axis=1) * np.hypot.reduce(columns, axis=1)) ** 2
    high = [name for name, factor in zip(fit.params, inflation) if factor > _HIGH_INFLATION]
    verdict = f"the terms of {listed(high)} are much alike, so they are poorly known one by one; predictions still hold"
    good = "the terms are well apart"
    return Assumption("collinearity", "largest VIF", float(inflation.max()), None, not high, verdict if high else good)
