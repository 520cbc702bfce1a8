"""A solution's parameters, as quantities, and the sizes of its rows' errors."""

import math
from functools import cached_property
from itertools import starmap
from typing import Self

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.moments import covariance_factor, norms
from symerr.graph.sources import Source
from symerr.primitives.linear import Gather
from symerr.primitives.scores import HUBER, robust_scale
from symerr.primitives.weights import whitened
from symerr.propagation.covariance import correlation, covariance
from symerr.quantities.labels import Axis, with_labels
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.description import described
from symerr.regression.estimation.estimator import Estimate
from symerr.regression.estimation.laws import RowLaw
from symerr.regression.model.labels import Label, unquoted
from symerr.regression.results.node import FitNode, pool_for
from symerr.regression.solvers.mirrors import mirrors, negatives
from symerr.regression.solvers.problem import Problem

_OF_THE_OTHERS, _OF_ITS_ROW = 1e-9, 3e-12  # what is left of a residual of zero, once a fit has settled


def keeps_no_rows() -> SymerrError:
    return SymerrError("a fit of a Dask frame keeps no rows", hint="fit a sample in memory to look at its rows")


def _robust_scales(residuals: Array, observed: Array, dof: int) -> tuple[float, float]:
    """That of the residuals, and that which gives Huber's first form of the standard errors."""
    scale, mean, rows = robust_scale(residuals).item(), float(np.mean(abs(residuals))), residuals.size
    if scale < _OF_THE_OTHERS * mean + _OF_ITS_ROW * np.median(abs(observed)):
        scale = mean * math.sqrt(math.pi / 2)  # most rows lie just on the curve, as coarse readings may
    inside = float(np.mean(abs(residuals) <= HUBER * scale))
    correction = 1 + (rows - dof) / rows * (1 - inside) / inside
    pulls = np.clip(residuals, -HUBER * scale, HUBER * scale)
    return scale, correction * float(np.linalg.norm(pulls)) / math.sqrt(dof) / inside


class Parameters:
    """`weighted` says that the rows' uncertainties are known; unless `rescaled`, they alone set the parameters'.

    The uncertainty of each row is `scale` over its weight.
    """

    left_out = 0  # rows with missing values
    where: str | None = None  # the condition that chose the rows
    whole: "Self | None" = None  # the joint fit, of which this is one equation

    def __init__(self, estimate: Estimate, rows: int | None = None) -> None:
        """With `rows`, the estimate holds only a sample of that many."""
        self.estimate, self.has_rows = estimate, rows is None
        weighting, problem, self.solution, self.bounds = estimate
        self.model, self.curve, self.robust = problem.model, problem.curve, weighting.robust
        self.weighted, self.rescaled, self.family = weighting.is_known, weighting.is_rescaled, weighting.family
        self.n, misfit = rows or problem.rows, self.solution.misfit
        self.dof = self.n - len(self.curve.parameters)
        self.s = misfit / math.sqrt(self.dof) if self.dof else math.nan
        self.sse = misfit * misfit
        self.from_scatter = self.rescaled or not self.weighted
        self.scale, self.scale_dof = (self.s, float(self.dof)) if self.from_scatter else (1.0, math.inf)
        if weighting.has_own_scatter and not self.rescaled:
            self.scale = 1.0
        if weighting.has_own_scatter and len(weighting.runs) == 1:
            self.s = weighting.scatters(self.solution.values)[0].s
        if self.robust:
            residuals, observed = whitened(np.array([self.residuals, problem.points[-1]]), problem.weights)
            self.s, self.scale = _robust_scales(residuals, observed, self.dof)
        self.node = FitNode(estimate, self.scale, self.scale_dof)

    @property
    def problem(self) -> Problem:
        if not self.has_rows:
            raise keeps_no_rows()
        return self.estimate.problem

    @cached_property
    def at_solution(self) -> Problem:
        return self.problem.at(self.solution.values)

    @cached_property
    def residuals(self) -> Array:
        """The left side less the fitted value, in each row that was used."""
        return np.asarray(self.problem.columns(self.solution.values)[-1])

    @property
    def weighting(self) -> str:
        """How the rows count, in words."""
        return described(self.estimate.weighting)

    @property
    def law(self) -> RowLaw | None:
        """How the variance of its left side follows the fitted value."""
        weighting = self.estimate.weighting
        return next(law for (part, _), law in zip(weighting.runs, weighting.laws) if part.model is self.model)

    @property
    def stated_us(self) -> Array | None:
        """Of the left side, where the weights do not follow from them."""
        weighting = self.estimate.weighting
        if not weighting.is_carried or self.whole:
            return None
        us = weighting.us[weighting.left]
        return us if weighting.steadier is None else np.where(us > 0, us, np.sqrt(weighting.steadier))

    @property
    def has_several_scatters(self) -> bool:
        """If so, each result has dof of its own."""
        weighting = self.estimate.weighting
        return weighting.is_carried or weighting.has_own_scatter

    @cached_property
    def pool(self) -> int:
        """Of the sources that rest on this fit's estimate of the scatter."""
        return pool_for(self.model, self.scale, self.scale_dof)

    @cached_property
    def shared(self) -> list[Source]:
        """The sources that its rows share."""
        parts = self.estimate.weighting.noise.shared.values()
        return list({source: None for part in parts for source in part.sources()})

    @cached_property
    def factor(self) -> Array:
        """factor·factorᵀ is the parameters' covariance, but for shared sources that are not in the weights."""
        if self.estimate.weighting.is_carried:
            found = covariance_factor(jacobian(self.node()).without(self.shared))
            return np.pad(found, ((0, 0), (0, len(found) - found.shape[1])))
        return self.scale * (self.solution.factor if self.solution.wider is None else self.solution.wider)

    @property
    def _errors(self) -> list[float]:
        if self.estimate.weighting.noise.shared:
            return list(map(float, norms(jacobian(self.node()))))
        return list(starmap(math.hypot, self.factor.tolist()))

    @cached_property
    def estimates(self) -> dict[str, Quantity]:
        """Each fitted number, in the solver's order. They are functions of the rows, with the standard errors as u."""
        node, values, found = (self.node,), self.solution.values.tolist(), {}
        for at, (name, u) in enumerate(zip(self.curve.parameters, self._errors)):
            origin = Gather(at, self.model.units[name.partition("[")[0]], name)
            found[name] = Quantity.unbuilt(values[at], origin, node, u)
        return found

    @cached_property
    def levels(self) -> dict[str, list[Label]]:
        """The labels of each parameter that has a value for each, in sorted order."""
        labelled = self.estimate.weighting.runs[0][0].labelled
        return {name: labelled[column].labels for name, column in self.model.equation.levels.items()}

    @cached_property
    def params(self) -> dict[str, Quantity]:
        """The parameters as correlated quantities, by name. One with levels is a column."""
        if not self.model.equation.levels:
            return self.estimates
        return {
            name: self._of_levels(name) if name in self.levels else self.estimates[name]
            for name in self.model.parameters
        }

    def _of_levels(self, name: str) -> Quantity:
        rows = np.flatnonzero([each.startswith(f"{name}[") for each in self.curve.parameters])
        origin, us = Gather(rows, self.model.units[name], name), np.array(self._errors)[rows]
        column = Quantity.made(self.solution.values[rows], origin, (self.node(),), us)
        return with_labels(column, (Axis(None, None, tuple(map(str, self.levels[name]))),))

    def parameter(self, name: str) -> Quantity:
        name = next((each for each in self.estimates if unquoted(each) == unquoted(name)), name)
        if name not in self.estimates:
            hint = did_you_mean(name, self.estimates) or f"its parameters are {listed(self.estimates)}"
            raise SymerrError(f"the fit has no parameter {name}", hint=hint)
        return self.estimates[name]

    @property
    def covariance(self) -> Array:
        """The covariance matrix of the `estimates`, in their order."""
        return covariance(*self.estimates.values())

    @property
    def correlation(self) -> Array:
        """The correlation matrix of the `estimates`, in their order."""
        return correlation(*self.estimates.values())

    @cached_property
    def mirror(self) -> dict[str, float]:
        """The parameters that differ in another solution with the very same curve, if there is one as good."""
        if self.curve.is_linear or self.whole:
            return {}
        problem, values = self.estimate.problem.at(self.solution.values), self.solution.values
        with np.errstate(all="ignore"):
            twins = [twin.values for twin in mirrors(problem, values, self.bounds) if twin.swap]
        other = next((twin for twin in twins if negatives(problem, twin) <= negatives(problem, values)), values)
        found = zip(self.curve.parameters, other.tolist(), values)
        return {name: new for name, new, old in found if abs(new - old) > 1e-5 * abs(old)}
