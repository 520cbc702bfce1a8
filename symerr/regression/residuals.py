"""A fit row by row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.document.model import Block, Number, Symbol, Table, Text, Words
from symerr.document.result import Result
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import effective_dof
from symerr.primitives.weights import own_weights, whitened
from symerr.quantities.arguments import as_probability
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity, operand
from symerr.regression.estimates import Estimates
from symerr.regression.phrases import between, italic, level
from symerr.sampling.distributions import coverage_factor

_ROWS_SHOWN = 50
_POSSIBLE = {"normal": (-np.inf, np.inf), "poisson": (0.0, np.inf), "binomial": (0.0, 1.0)}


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
        header: list[Text] = [
            Words("index", italic("i")),
            Words("observed", Symbol("y")),
            Words("fitted", Symbol("y_hat")),
            [Words("mean ", [Symbol("y_hat"), ", "]), *level(self.p)],
            [Words("new ", [Symbol("y"), ", "]), *level(self.p)],
            Words("residual", italic("e")),
            Words("student.", italic("r")),
            Words("leverage", italic("h")),
            Words("Cook", italic("D")),
        ]
        are_all = chosen.size == self.index.size
        caption = Words("Rows" if are_all else f"The {chosen.size} most influential of {self.index.size:,} rows")
        usual_u = float(np.median(self.fitted_u))
        return [Table(header, [self._cells(row, usual_u) for row in chosen], caption, align="r")]

    def _cells(self, row: int, usual_u: float) -> list[Text]:
        def shown(numbers: Array) -> Number:
            return Number(numbers[row], 6, u=usual_u)

        intervals: list[Text] = [between(shown(a), shown(b)) for a, b in (self.mean_interval, self.prediction_interval)]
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
        args = [*fit.estimates.values(), *(operand(point) if point.ndim else given[name] for name, point in at)]
        found = first_order(apply(Quantity, fit.model.right, args))
        fitted_u = found.u * np.ones(fit.n)
        k = coverage_factor(as_probability(p), effective_dof(found.jacobian, found.u))
    fitted, new_u = observed - fit.residuals, _lengths(np.array([fitted_u, row_us(fit)]))
    index = np.arange(fit.n) if problem.data.kept is None else problem.data.kept
    mean, new = (tuple(np.clip([fitted - k * u, fitted + k * u], *_POSSIBLE[fit.family])) for u in (fitted_u, new_u))
    return RowStatistics(p, index, observed, fitted, fitted_u, mean, new, fit.residuals, *influence(fit))


class Influence(NamedTuple):
    studentised: Array
    deleted: Array
    leverage: Array
    cooks_distance: Array


def influence(fit: Estimates) -> Influence:
    columns = whitened(fit.at_solution.columns(fit.solution.values), fit.at_solution.weights)
    spread = fit.solution.factor.T @ columns[:-1]
    leverage = np.einsum("ij,ij->j", spread, spread)
    with np.errstate(all="ignore"):
        studentised = np.where(leverage < 1 - 1e-12, columns[-1] / (fit.scale * np.sqrt(1 - leverage)), np.nan)
        deleted = studentised
        if fit.from_scatter:
            deleted = studentised * np.sqrt((fit.dof - 1) / np.maximum(fit.dof - studentised**2, 0))
        cook = studentised**2 * leverage / (len(fit.estimates) * (1 - leverage))
    return Influence(studentised, deleted, leverage, cook)
