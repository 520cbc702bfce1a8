"""A fit as a node of the graph, so that its parameters are functions of its rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symerr.algebra.program import Builder
from symerr.arrays import Array
from symerr.graph.sources import Source, key_for, new_source
from symerr.primitives.implicit import LeastSquares
from symerr.primitives.scores import Law, huber_weights
from symerr.primitives.weights import whitened
from symerr.quantities.operations import joined, restated
from symerr.quantities.quantity import Quantity, operand
from symerr.regression.estimation.estimator import Estimate
from symerr.regression.estimation.laws import RELATIVE
from symerr.regression.estimation.noise import noise_in
from symerr.regression.estimation.weighting import Weighting
from symerr.regression.model.fit_model import FitModel
from symerr.regression.model.row_errors import errors_for, rescaled, with_errors
from symerr.regression.solvers.errors_in_variables import ErrorsInVariables
from symerr.regression.solvers.linear import inverse_of
from symerr.regression.solvers.triangles import triangle
from symerr.units.unit import PLAIN

_OF_AN_OUTLIER = 1e-4  # its weight in the derivative, which keeps that defined where a level has no other rows


def pool_for(model: FitModel, s: float, dof: float) -> int:
    """It is known by what it is, so that the same fit made twice rests on one estimate of the scatter."""
    return key_for("pool", s, dof, model.left_text)


def scatter_source(model: FitModel, s: float, dof: float) -> Source:
    return new_source(0.0, s, dof=dof, pool=pool_for(model, s, dof))


def assumed_points(
    weighting: Weighting, variances: Array | None, scatters: list[Source | None], factor: Source | None
) -> list[Quantity]:
    """The points with the errors that the fit takes them to have.

    `variances` are the left side's. Each equation may have errors from its scatter, and all stated ones a `factor`.
    """
    points, noise, left = weighting.data.quantities, weighting.noise, weighting.left
    at_fitted = np.zeros(len(weighting.data.target), dtype=bool)
    for (_, rows), law in zip(weighting.runs, weighting.laws):
        at_fitted[rows] = law is not None and law.kind != RELATIVE
    added = np.zeros(at_fitted.size) if variances is None else np.sqrt(variances)
    if at_fitted.any():
        us = weighting.us[left]
        points = rescaled(
            points, [noise.own[left]], np.divide(added, us, out=np.ones(us.size), where=at_fitted & (us > 0)), None
        )
    if factor and noise.own:
        points = rescaled(points, list((noise_in(points) if at_fitted.any() else noise).own.values()), 1.0, factor)
    errors = []
    for (part, rows), scatter in zip(weighting.runs, scatters):
        own, predictors = part.quantities[-1], part.predictors
        if scatter:
            errors.append(errors_for(own, predictors, scatter, 1.0 if variances is None else added[rows]))
        elif (
            at_fitted[rows].any() and not (us := weighting.us[left][rows]).all()
        ):  # a count of zero could have been more
            errors.append(errors_for(own, predictors, factor or new_source(0.0, 1.0), added[rows] * (us == 0)))
        else:
            errors.append(operand(np.zeros(own.size)))
    if not any(scatters) and not (at_fitted.any() and not weighting.us[left].all()):
        return points
    whole = errors[0] if len(errors) == 1 else joined([restated(each, PLAIN) for each in errors])
    return [*points[:-1], with_errors(points[-1], whole)]


@dataclass
class FitNode:
    """Calling it gives the node, which is made only then: most fits are asked just for their standard errors."""

    estimate: Estimate
    scale: float
    scale_dof: float  # infinite unless the residuals supply the rows' u, or a factor on it

    def __call__(self) -> Quantity:
        return self._node

    @cached_property
    def _node(self) -> Quantity:
        weighting, problem, solution, bounds = self.estimate
        values, at_solution = solution.values, problem.at(solution.values)
        limits = np.array(bounds) if bounds.are_set else None
        origin = LeastSquares(
            problem.curve.program,
            values,
            problem.rows,
            at_solution.weights,
            solution.factor,
            solution.wider,
            limits,
            law=self._law(),
        )
        if isinstance(problem, ErrorsInVariables):
            origin.moved, origin.covariances = tuple(problem.uncertain), problem.covariances
            origin.shifts = np.array([at_solution.points[at] - problem.points[at] for at in problem.uncertain])
        if weighting.robust:
            self._make_robust(origin)
        return Quantity.made(values.copy(), origin, tuple(self._points()))

    def _points(self) -> list[Quantity]:
        weighting, problem, solution, _ = self.estimate
        overall = scatter_source(problem.model, self.scale, self.scale_dof) if self.scale_dof < math.inf else None
        scatters = [None if is_stated else overall for is_stated in weighting.is_stated]
        if weighting.has_own_scatter:
            overall = overall if weighting.is_rescaled else None
            for number, (s, dof) in weighting.scatters(solution.values).items():
                scatters[number] = scatter_source(weighting.runs[number][0].model, s * self.scale, dof)
        return assumed_points(weighting, weighting.variances(solution.values), scatters, overall)

    def _law(self) -> Law | None:
        """Each trial has weights of its own where each row's follow from its fitted value alone."""
        weighting, _, solution, _ = self.estimate
        if (law := weighting.laws[0]) and law.follows_curve and (weighting.is_plain or weighting.robust):
            return law.law
        if not weighting.robust:
            return None
        builder, variances = Builder(), weighting.variances(solution.values)
        inputs = builder.inputs(2)
        return Law(builder.finish(inputs, inputs[1:]), (1.0 if variances is None else variances,))

    def _make_robust(self, origin: LeastSquares) -> None:
        """An outlier has no pull, so the derivative is by the other rows, stretched to give the standard errors."""
        _, problem, solution, _ = self.estimate
        columns = whitened(problem.columns(solution.values), problem.weights)
        pulls = np.where(huber_weights(columns[-1]) < 1, _OF_AN_OUTLIER, 1.0)
        origin.robust, origin.weights = True, whitened(pulls, problem.weights)
        origin.factor = inverse_of(triangle(columns * pulls), problem.curve.parameters)[0]
        left, _, right = np.linalg.svd(np.linalg.solve(solution.factor, origin.factor))
        origin.wider = solution.factor @ left @ right
