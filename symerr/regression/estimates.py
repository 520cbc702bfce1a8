"""A solution with its statistics, each computed when asked for."""

import math
from functools import cached_property
from itertools import starmap
from typing import Any

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.moments import norms
from symerr.graph.sources import Source
from symerr.inputs.constructors import as_quantity
from symerr.primitives.linear import Gather
from symerr.primitives.weights import whitened
from symerr.propagation.covariance import correlation, covariance
from symerr.quantities.angles import is_in_radians
from symerr.quantities.arguments import as_probability
from symerr.quantities.operations import apply_elementary, in_unit
from symerr.quantities.quantity import Quantity
from symerr.regression.descent import Bounds, only
from symerr.regression.linear import Solution
from symerr.regression.model import FitModel
from symerr.regression.node import FitNode, pool_for
from symerr.regression.noise import Noise
from symerr.regression.problem import Problem
from symerr.regression.significance import Significance, f_test, ratio, special, t_test
from symerr.regression.triangles import triangle
from symerr.units.unit import Unit


def in_unit_of(given: Any, unit: Unit, name: str) -> Quantity:
    """A value for a column or a parameter. One with no unit of its own is in theirs, unless it is in radians."""
    quantity = as_quantity(given, name)
    if unit and not quantity.unit and not is_in_radians(quantity, unit):
        return apply_elementary("unit", quantity, data=unit, name=name)
    return in_unit(quantity, unit)


def spans(basis: Array, others: Array) -> bool:
    """Whether each of the other columns is a combination of the basis, as a constant is of indicator columns."""
    found = triangle(np.vstack([basis, others]))[:, len(basis) :]
    return bool(np.all(np.abs(found[len(basis) :]).max(axis=0) <= 1e-9 * np.abs(found).max(axis=0)))


class Estimates:
    """`weighted` says that the rows' uncertainties are known; unless `rescaled`, they alone set the parameters'."""

    bounds: Bounds | None = None
    family = "normal"
    robust = False
    where: str | None = None
    equations: tuple[Any, ...] = ()

    def __init__(
        self,
        model: FitModel,
        solution: Solution,
        rows: int,
        *,
        problem: Problem | None,
        weighted: bool,
        rescaled: bool,
        noise: Noise | None = None,
    ) -> None:
        self.model, self.solution, self.n, self._problem = model, solution, rows, problem
        self.weighted, self.rescaled, self._noise = weighted, rescaled, noise or Noise([], {}, {})
        names = model.parameters
        self.dof = rows - len(names)
        self.s = solution.misfit / math.sqrt(self.dof)
        self.sse = solution.misfit * solution.misfit
        self.chi2 = self.sse if weighted else None
        self.from_scatter = rescaled or not weighted
        self.scale, self.scale_dof = (self.s, float(self.dof)) if self.from_scatter else (1.0, math.inf)
        self.factor = self.scale * (solution.factor if solution.wider is None else solution.wider)

    @property
    def _scatter_size(self) -> tuple[float, float] | None:
        return (self.scale, self.scale_dof) if self.from_scatter else None

    @cached_property
    def pool(self) -> int:
        """Of the sources that rest on this fit's estimate of the scatter."""
        return pool_for(self.model, self.scale, self.scale_dof)

    @cached_property
    def shared(self) -> list[Source]:
        """The sources that its rows share."""
        return list({source: None for part in self._noise.shared.values() for source in part.sources()})

    @cached_property
    def params(self) -> dict[str, Quantity]:
        """By name. They are functions of the rows, and their u are the standard errors."""
        names, values = self.model.parameters, self.solution.values.tolist()
        units = [self.model.units[name] for name in names]
        node = FitNode(self.problem, self.solution, self.bounds, self._noise, self._scatter_size)
        us = norms(jacobian(node())).tolist() if self._noise.shared else starmap(math.hypot, self.factor.tolist())
        made = zip(values, map(Gather, range(len(names)), units, names), us)
        return {name: Quantity.unbuilt(value, origin, (node,), u) for name, (value, origin, u) in zip(names, made)}

    @cached_property
    def estimates(self) -> dict[str, Quantity]:
        """Each fitted number, in the solver's order."""
        return self.params

    @property
    def deviance(self) -> float:
        return self.sse

    @cached_property
    def log_likelihood(self) -> float | None:
        weights = self.at_solution.weights if self.has_rows else None
        log_weights = 0.0 if weights is None else np.linalg.slogdet(whitened(np.eye(self.n), weights))[1]
        if not self.from_scatter:
            return log_weights - (self.n * math.log(math.tau) + self.sse) / 2
        return log_weights - self.n * (math.log(math.tau * self.sse / self.n) + 1) / 2

    @property
    def has_rows(self) -> bool:
        return self._problem is not None

    @property
    def problem(self) -> Problem:
        if self._problem is None:
            raise SymerrError("a fit of a Dask frame keeps no rows", hint="fit a sample in memory to look at its rows")
        return self._problem

    @cached_property
    def at_solution(self) -> Problem:
        return self.problem.at(self.solution.values)

    def parameter(self, name: str) -> Quantity:
        if name not in self.params:
            hint = did_you_mean(name, self.params) or f"its parameters are {listed(self.params)}"
            raise SymerrError(f"the fit has no parameter {name}", hint=hint)
        return self.params[name]

    @property
    def covariance(self) -> Array:
        return covariance(*self.params.values())

    @property
    def correlation(self) -> Array:
        return correlation(*self.params.values())

    @property
    def chi2_p(self) -> float | None:
        """The chance of so large a χ², if the model and the stated uncertainties are right."""
        return float(special().chdtrc(self.dof, self.sse)) if self.weighted else None

    @cached_property
    def residuals(self) -> Array:
        """The left side less the fitted value, in each row that was used."""
        return self.problem.columns(self.solution.values)[-1]

    @cached_property
    def is_centred(self) -> bool:
        """Whether R² compares the model with the mean. A linear model with no intercept is compared with zero."""
        if not self.model.is_linear or self.model.intercept is not None:
            return True
        return self._problem is not None and spans(self.problem.columns(None)[:-1], np.ones((1, self.n)))

    @cached_property
    def _total(self) -> float:
        """The root of the total sum of squares. A term with no parameter counts as part of the left side."""
        if self._problem is None:
            return abs(
                only(self.solution.triangle, [] if self.model.intercept is None else [self.model.intercept]).item(-1)
            )
        target = self.problem.columns(None)[-1] if self.model.is_linear else self.problem.points[-1]
        columns = np.array([np.ones(self.n), target][1 - self.is_centred :])
        return abs(triangle(whitened(columns, self.at_solution.weights)).item(-1))

    @property
    def sst(self) -> float:
        return self._total * self._total

    @property
    def r2(self) -> float:
        unexplained = ratio(self.solution.misfit, self._total)
        return 1 - unexplained * unexplained

    @property
    def r2_adjusted(self) -> float:
        return 1 - (1 - self.r2) * (self.n - self.is_centred) / self.dof

    @property
    def cv(self) -> float:
        """The coefficient of variation: s over the mean of the left side."""
        return ratio(self.s, abs(float(self.problem.points[-1].mean())))

    def s_interval(self, p: float = 0.95) -> tuple[float, float]:
        tail = (1 - as_probability(p)) / 2
        low, high = (self.s * math.sqrt(self.dof / special().chdtri(self.dof, q)) for q in (tail, 1 - tail))
        return low, high

    @property
    def f(self) -> Significance | None:
        """The ANOVA's test that no term but the intercept matters; None if there is no other term."""
        terms = len(self.params) - self.is_centred
        explained = self._total * math.sqrt(max(self.r2, 0)) if self._total else 0.0
        return f_test("no effect of any term", explained, terms, self.solution.misfit, self.dof) if terms else None

    def test(self, name: str, value: Any = 0) -> Significance:
        """The two-sided test that a parameter has this value."""
        parameter = self.parameter(name)
        stated = in_unit_of(value, parameter.origin.unit, "the value")
        if stated.shape:
            raise SymerrError("a parameter is tested against one value")
        gap = parameter - stated
        against = stated.name if stated.u and stated.name else f"{stated.value:.6g} {stated.unit}".strip()
        return t_test(f"{name} = {against}", ratio(float(gap.value), float(gap.u)), float(gap.dof))
