"""A solution with its statistics, each computed when asked for."""

import math
from functools import cached_property
from itertools import starmap
from typing import Any, Self

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.moments import covariance_factor, norms
from symerr.graph.sources import Source
from symerr.inputs.constructors import as_quantity
from symerr.primitives.implicit import LeastSquares
from symerr.primitives.linear import Gather
from symerr.primitives.scores import HUBER, robust_scale
from symerr.primitives.weights import row_weights, whitened
from symerr.propagation.covariance import correlation, covariance
from symerr.quantities.angles import is_in_radians
from symerr.quantities.arguments import as_probability
from symerr.quantities.labels import Axis, with_labels
from symerr.quantities.operations import apply_elementary, in_unit
from symerr.quantities.quantity import Quantity
from symerr.regression.columns import Label
from symerr.regression.descent import Triangle, length
from symerr.regression.estimator import Estimate
from symerr.regression.laws import BINOMIAL, POISSON, RowLaw
from symerr.regression.likelihood import Likelihood, counted_likelihood, normal_likelihood
from symerr.regression.mirrors import mirrors, negatives
from symerr.regression.node import FitNode, pool_for
from symerr.regression.problem import Problem
from symerr.regression.significance import Significance, f_test, ratio, special, t_test
from symerr.regression.triangles import spans, triangle
from symerr.units.unit import Unit


def in_unit_of(given: Any, unit: Unit, name: str) -> Quantity:
    """A value for a column or a parameter. One with no unit of its own is in theirs, unless it is in radians."""
    quantity = as_quantity(given, name)
    if unit and not quantity.unit and not is_in_radians(quantity, unit):
        return apply_elementary("unit", quantity, data=unit, name=name)
    return in_unit(quantity, unit)


def _keeps_no_rows() -> SymerrError:
    return SymerrError("a fit of a Dask frame keeps no rows", hint="fit a sample in memory to look at its rows")


def _robust_scales(residuals: Array, dof: int) -> tuple[float, float]:
    """That of the residuals, and that which gives Huber's first form of the standard errors."""
    scale, rows = robust_scale(residuals).item(), residuals.size
    inside = float(np.mean(abs(residuals) <= HUBER * scale))
    correction = 1 + (rows - dof) / rows * (1 - inside) / inside
    pulls = np.clip(residuals, -HUBER * scale, HUBER * scale)
    return scale, correction * float(np.linalg.norm(pulls)) / math.sqrt(dof) / inside


class Estimates:
    """`weighted` says that the rows' uncertainties are known; unless `rescaled`, they alone set the parameters'.

    The uncertainty of each row is `scale` over its weight.
    """

    left_out = 0  # rows with missing values
    where: str | None = None  # the condition that chose the rows
    whole: "Estimates | None" = None  # the joint fit, of which this is one equation

    def __init__(self, estimate: Estimate, rows: int | None = None) -> None:
        """With `rows`, the estimate holds only a sample of that many."""
        self._estimate, self.has_rows = estimate, rows is None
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
            self.s, self.scale = _robust_scales(whitened(self.residuals, problem.weights), self.dof)

    @property
    def weighting(self) -> str:
        """How the rows count, in words."""
        return self._estimate.weighting.description

    @cached_property
    def chi2(self) -> float | None:
        """Pearson's, for counts and proportions."""
        if self.weighted and self.stated_us is not None:
            return float(np.sum(np.square(self.residuals / self.stated_us)))
        return self.sse if self.weighted else None

    @cached_property
    def pool(self) -> int:
        """Of the sources that rest on this fit's estimate of the scatter."""
        return pool_for(self.model, self.scale, self.scale_dof)

    @cached_property
    def shared(self) -> list[Source]:
        """The sources that its rows share."""
        parts = self._estimate.weighting.noise.shared.values()
        return list({source: None for part in parts for source in part.sources()})

    @cached_property
    def node(self) -> FitNode:
        return FitNode(self._estimate, self.scale, self.scale_dof)

    @cached_property
    def factor(self) -> Array:
        """factor·factorᵀ is the parameters' covariance, but for shared sources that are not in the weights."""
        if self._estimate.weighting.is_carried:
            found = covariance_factor(jacobian(self.node()).without(self.shared))
            return np.pad(found, ((0, 0), (0, len(found) - found.shape[1])))
        return self.scale * (self.solution.factor if self.solution.wider is None else self.solution.wider)

    @cached_property
    def _errors(self) -> list[float]:
        if self._estimate.weighting.noise.shared:
            return norms(jacobian(self.node())).tolist()
        return list(starmap(math.hypot, self.factor.tolist()))

    @cached_property
    def estimates(self) -> dict[str, Quantity]:
        """Each fitted number, in the solver's order. They are functions of the rows, with the standard errors as u."""
        names, node = self.curve.parameters, (self.node,)
        units = [self.model.units[name.partition("[")[0]] for name in names]
        made = zip(self.solution.values.tolist(), map(Gather, range(len(names)), units, names), self._errors)
        return {name: Quantity.unbuilt(value, origin, node, u) for name, (value, origin, u) in zip(names, made)}

    @cached_property
    def levels(self) -> dict[str, list[Label]]:
        """The labels of each parameter that has a value for each, in sorted order."""
        labelled = self._estimate.weighting.runs[0][0].labelled
        return {name: labelled[column].labels for name, column in self.model.equation.levels.items()}

    @cached_property
    def params(self) -> dict[str, Quantity]:
        """By name. One with levels is an array."""
        if not self.levels:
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

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the parameters should know."""
        found = list(self.solution.notes)
        if self.curve.is_linear or self.whole:
            return found
        problem, values = self._estimate.problem.at(self.solution.values), self.solution.values
        with np.errstate(all="ignore"):
            twins = [twin.values for twin in mirrors(problem, values, self.bounds) if twin.swap]
        for twin in [twin for twin in twins if negatives(problem, twin) <= negatives(problem, values)][:1]:
            changed = [
                (name, new)
                for name, new, old in zip(self.curve.parameters, twin, values)
                if abs(new - old) > 1e-5 * abs(old)
            ]
            found.append(f"The same curve also has {listed([f'{name} = {new:.4g}' for name, new in changed], 12)}.")
        return found

    @cached_property
    def equations(self) -> list[Self]:
        """Of a joint fit: each equation on its own rows, with the parameters of them all."""
        weighting = self._estimate.weighting
        return [] if self.whole or len(weighting.runs) == 1 else list(map(self._equation, range(len(weighting.runs))))

    def _equation(self, number: int) -> Self:
        weighting, values = self._estimate.weighting, self.solution.values
        data, rows = weighting.runs[number]
        problem = Problem(data, row_weights(self.at_solution.weights)[rows])
        columns = whitened(problem.columns(values), problem.weights)
        solution = self.solution._replace(misfit=float(np.linalg.norm(columns[-1])), notes=())
        part = object.__new__(type(self))
        shared = ("has_rows", "bounds", "robust", "rescaled", "scale", "scale_dof", "where", "pool", "shared", "node")
        vars(part).update({name: getattr(self, name) for name in (*shared, "factor", "estimates", "params", "levels")})
        part._estimate, part.whole = self._estimate._replace(problem=problem, solution=solution), self
        part.model, part.curve, part.solution, part.left_out = data.model, data.curve, solution, data.left_out
        part.n, part.sse, part.weighted = problem.rows, solution.misfit**2, weighting.is_stated[number]
        part.dof = max(1, round(part.n - np.square(self.solution.factor.T @ columns[:-1]).sum()))
        part.from_scatter, part.s = self.rescaled or not part.weighted, solution.misfit / math.sqrt(part.dof)
        law = weighting.laws[number]
        part.family = law.kind if law and law.kind in (POISSON, BINOMIAL) else "normal"
        if not part.weighted:
            part.s, part.scale_dof = weighting.scatters(values)[number]
            part.pool = pool_for(data.model, part.s * self.scale, part.scale_dof)
        elif not self.rescaled:
            part.scale_dof = math.inf
        return part

    @property
    def law(self) -> RowLaw | None:
        """How the variance of its left side follows the fitted value."""
        weighting = self._estimate.weighting
        return next(law for (part, _), law in zip(weighting.runs, weighting.laws) if part.model is self.model)

    @property
    def stated_us(self) -> Array | None:
        """Of the left side, where the weights do not follow from them."""
        weighting = self._estimate.weighting
        return weighting.us[weighting.left] if weighting.is_carried and self.whole is None else None

    @property
    def has_several_scatters(self) -> bool:
        """If so, each result has dof of its own."""
        weighting = self._estimate.weighting
        return weighting.is_carried or weighting.has_own_scatter

    @cached_property
    def objective(self) -> Triangle:
        """What the fit minimises, as the solvers see it: the deviance, or the sum of squares at the last weights."""
        weighting, problem = self._estimate.weighting, self.problem
        if self.family == "normal" or not weighting.is_plain:
            return (weighting.problem(self.solution.values) if self.robust else problem).triangle

        def with_deviance(values: Array) -> Array:
            found, deviance = weighting.triangle(values), self._counted(weighting.fitted(values)).deviance
            found[:-1, -1] *= min(1, math.sqrt(deviance) / (length(found[:-1, -1]) or 1.0))
            found[-1, -1] = math.sqrt(max(deviance - length(found[:-1, -1]) ** 2, 0)) if deviance >= 0 else math.nan
            return found

        return with_deviance

    def bends(self) -> Array:
        """How far the model's curvature can move each parameter."""
        if self.curve.is_linear:
            return np.zeros(len(self.solution.values))
        problem, solution = self._estimate.problem, self.solution
        weights, variables = 1.0 if problem.weights is None else row_weights(problem.weights), problem.points[:-1]
        origin = LeastSquares(self.curve.program, solution.values, problem.rows, None, solution.factor)
        return origin.bend(variables, self.scale / weights, weights) * math.sqrt(self.n / problem.rows)

    def _counted(self, fitted: Array) -> Likelihood:
        weighting, observed = self._estimate.weighting, self.problem.points[-1]
        laws = [(self.law, slice(None))] if self.whole else zip(weighting.laws, [rows for _, rows in weighting.runs])
        return counted_likelihood([(law, observed[rows], fitted[rows]) for law, rows in laws if law])

    @cached_property
    def likelihood(self) -> Likelihood:
        weighting = self._estimate.weighting
        if self.family == "normal":
            if not self.has_rows and (self.weighted or self.law):
                raise _keeps_no_rows()
            is_scaled = self.from_scatter and not weighting.has_own_scatter
            return normal_likelihood(self.at_solution.weights if self.has_rows else None, self.n, self.sse, is_scaled)
        return self._counted(self.problem.points[-1] - self.residuals)

    @property
    def deviance(self) -> float:
        """Twice the log likelihood by which the fit falls short of one through every row. For normal errors, `sse`."""
        return self.sse if self.family == "normal" else self.likelihood.deviance

    @property
    def log_likelihood(self) -> float | None:
        """At the likeliest scatter, if that is estimated. A robust fit has none."""
        return None if self.robust else self.likelihood.logarithm

    @property
    def problem(self) -> Problem:
        if not self.has_rows:
            raise _keeps_no_rows()
        return self._estimate.problem

    @cached_property
    def at_solution(self) -> Problem:
        return self.problem.at(self.solution.values)

    def parameter(self, name: str) -> Quantity:
        name = name.replace('"', "").replace("'", "") if name not in self.estimates else name  # as in Vm["treated"]
        if name not in self.estimates:
            hint = did_you_mean(name, self.estimates) or f"its parameters are {listed(self.estimates)}"
            raise SymerrError(f"the fit has no parameter {name}", hint=hint)
        return self.estimates[name]

    @property
    def covariance(self) -> Array:
        return covariance(*self.estimates.values())

    @property
    def correlation(self) -> Array:
        return correlation(*self.estimates.values())

    @property
    def chi2_p(self) -> float | None:
        """The chance of so large a χ², if the model and the stated uncertainties are right."""
        return (
            float(special().chdtrc(self.dof, self.chi2))
            if self.weighted and self.dof and self.stated_us is None
            else None
        )

    @cached_property
    def residuals(self) -> Array:
        """The left side less the fitted value, in each row that was used."""
        return self.problem.columns(self.solution.values)[-1]

    @cached_property
    def is_centred(self) -> bool:
        """Whether R² compares the model with the mean. A linear model with no intercept is compared with zero."""
        if not self.curve.is_linear or self.curve.intercept is not None:
            return True
        return self.has_rows and spans(self.problem.columns(None)[:-1], np.ones((1, self.n)))

    @cached_property
    def total(self) -> float:
        """The root of the total sum of squares. A term with no parameter counts as part of the left side."""
        target = self.problem.columns(None)[-1] if self.curve.is_linear else self.problem.points[-1]
        columns = np.array([np.ones(self.n), target][1 - self.is_centred :])
        return abs(triangle(whitened(columns, self.at_solution.weights)).item(-1))

    @property
    def sst(self) -> float:
        return self.total * self.total

    @property
    def r2(self) -> float:
        unexplained = ratio(self.solution.misfit, self.total)
        return 1 - unexplained * unexplained

    @property
    def r2_adjusted(self) -> float:
        return 1 - (1 - self.r2) * (self.n - self.is_centred) / self.dof if self.dof else math.nan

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
        terms = len(self.estimates) - self.is_centred
        explained = self.total * math.sqrt(max(self.r2, 0)) if self.total else 0.0
        return (
            f_test("no effect of any term", explained, terms, self.solution.misfit, self.dof)
            if terms and self.dof
            else None
        )

    def test(self, name: str, value: Any = 0) -> Significance:
        """The two-sided test that a parameter has this value."""
        parameter = self.parameter(name)
        stated = in_unit_of(value, parameter.origin.unit, "the value")
        if stated.shape:
            raise SymerrError("a parameter is tested against one value")
        gap = parameter - stated
        against = stated.name if stated.u and stated.name else f"{stated.value:.6g} {stated.unit}".strip()
        return t_test(f"{name} = {against}", ratio(float(gap.value), float(gap.u)), float(gap.dof))
