"""The result of a fit, and the comparison of two."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Number, Paragraph, Symbol, Table, Text
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.first_order.matrices import same
from symerr.inputs.constructors import as_quantity
from symerr.kernels.operations import extremes
from symerr.kernels.rows import common_shape, over_rows
from symerr.primitives.weights import own_weights
from symerr.quantities.arguments import as_probability
from symerr.quantities.quantity import Quantity
from symerr.regression import prediction
from symerr.regression.data import as_mapping, as_variable
from symerr.regression.descent import Bounds
from symerr.regression.estimates import Estimates, spans
from symerr.regression.prediction import Scope, Untransformed
from symerr.regression.profile import profile_end
from symerr.regression.region import Region, region
from symerr.regression.residuals import Diagnostics, RowStatistics, diagnostics, row_statistics
from symerr.regression.significance import Significance, f_test
from symerr.regression.summary import first_order_interval, summary
from symerr.sampling.distributions import coverage_factor


@dataclass(frozen=True, repr=False)
class Profile(Result):
    """Intervals by parameter name. An end that the data do not set is infinite, or is the parameter's bound."""

    p: float
    intervals: dict[str, tuple[float, float]]
    _params: Mapping[str, Quantity]

    def __getitem__(self, name: str) -> tuple[float, float]:
        return self.intervals[name]

    def blocks(self) -> list[Block]:
        def between(ends: tuple[float, float], u: float) -> Text:
            low, high = ("unbounded" if np.isinf(end) else Number(end, u=u) for end in ends)
            return [low, " to ", high]

        rows: list[list[Text]] = [
            [
                Symbol(name),
                Number(float(q.value), None, q.unit, float(q.u)),
                between(self[name], float(q.u)),
                between(first_order_interval(q, self.p), float(q.u)),
            ]
            for name, q in self._params.items()
        ]
        return [Table(["parameter", "estimate", "profile", "first order"], rows, f"{100 * self.p:g}% intervals")]


class Fit(Estimates, Result):
    """Correlated parameters with their inference. It is a snapshot: later changes to the data do not reach it."""

    left_out = 0  # rows with missing values
    remarks: Sequence[str] = ()  # to show after the summary

    @cached_property
    def scope(self) -> Scope:
        given = self.problem.data.given
        ranges = {name: extremes(np.asarray(given[name].value)) for name in self.model.columns}
        return Scope({name: given[name] for name in self.model.constants}, ranges)

    def design(self, data: Any = None) -> Array:
        """A linear model's design matrix for these data or its own, with columns in the order of `params`."""
        model = self.model
        if not model.is_linear:
            raise SymerrError("a nonlinear model has no design matrix")
        if data is None:
            return self.problem.columns(None)[:-1].T
        data = as_mapping(data, model.columns)
        at = prediction.given_predictors(model, {n: as_variable(data[n], n) for n in model.predictors if n in data})
        lengths = [each.shape for each in at.values()] or [np.shape(data[n]) for n in model.columns if n in data]
        known = {**self.scope.constants, **at}
        inputs = [*(known[name].value for name in model.variables), 0.0]
        return np.column_stack(over_rows(model.design, inputs, common_shape(lengths, list(at)) or (1,))[:-1])

    def predict(self, /, **x: Any) -> Quantity:
        """The mean of the left side at these values of the right side's columns."""
        return prediction.predict(self, self.scope, x)

    def predict_new(self, /, u_new: Any = None, **x: Any) -> Quantity:
        """One new observation of the left side. `u_new` is its u, needed where the rows' own differ."""
        return prediction.predict(self, self.scope, x, True, u_new)

    def untransformed(self, predicted: Quantity, /, p: float = 0.95, **x: Any) -> Untransformed:
        """A prediction of a left side such as log(y), with its interval, as y."""
        at, predicted = prediction.given_predictors(self.model, x) if x else {}, as_quantity(predicted)
        return prediction.in_original_variable(self, self.scope, predicted, as_probability(p), at)

    def calibrate(self, new_readings: Any) -> Quantity:
        """The x at which the curve gives the mean of these readings. Exact readings get the fit's scatter."""
        return prediction.calibrate(self, self.scope, new_readings)

    def region(self, *names: str, p: float = 0.95) -> Region:
        """The joint confidence region of these parameters, or of all."""
        return region(self, names, p)

    def profile(self, *names: str, p: float = 0.95) -> Profile:
        """Profile intervals of these parameters, or of all. A shared source widens them in quadrature."""
        chosen = {name: self.parameter(name) for name in names or self.params}
        k = coverage_factor(as_probability(p), self.scale_dof)
        bounds = self.bounds or Bounds(*np.outer([-np.inf, np.inf], np.ones(len(self.params))))
        intervals: dict[str, tuple[float, float]] = {}
        for name in chosen:
            position, centre = self.model.parameters.index(name), float(chosen[name].value)
            own = math.hypot(*self.factor[position])  # which holds the shared sources too, if they are in the weights
            shared = k * math.sqrt(max(0.0, chosen[name].u ** 2 - own**2)) if self.shared else 0.0
            ends = {
                side: profile_end(self.problem, self.solution, bounds, position, k * self.scale, side)
                for side in (-1, 1)
            }
            low, high = (
                centre + side * math.hypot(end - centre, shared) if shared else end for side, end in ends.items()
            )
            intervals[name] = low, high
        return Profile(p, intervals, chosen)

    def rows(self, p: float = 0.95) -> RowStatistics:
        return row_statistics(self, p)

    def diagnostics(self) -> Diagnostics:
        return diagnostics(self)

    def blocks(self) -> list[Block]:
        return [*summary(self, self.left_out), *map(Paragraph, self.remarks)]

    def data(self) -> Mapping[str, Any]:
        fields = (
            "params",
            "covariance",
            "n",
            "left_out",
            "dof",
            "s",
            "sse",
            "r2",
            "r2_adjusted",
            "chi2",
            "chi2_p",
            "f",
        )
        return {"model": self.model.equation.text, **{field: getattr(self, field) for field in fields}}


def compare(smaller: Fit, larger: Fit) -> Significance:
    """The F test of whether the larger of two nested fits is needed."""
    if not (isinstance(smaller, Fit) and isinstance(larger, Fit)):
        raise SymerrError("compare takes two fits")
    if smaller.dof < larger.dof:
        smaller, larger = larger, smaller
    a, b = smaller.problem, larger.problem
    same_weights = same(own_weights(a.weights), own_weights(b.weights))
    if not np.array_equal(a.points[-1], b.points[-1]) or not same_weights:
        raise SymerrError("these fits cannot be compared: their left sides, rows or weights differ")
    gain = (smaller.solution.misfit - larger.solution.misfit) * (smaller.solution.misfit + larger.solution.misfit)
    nested = smaller.dof > larger.dof and gain >= -1e-9 * smaller.sse
    if nested and smaller.model.is_linear and larger.model.is_linear:
        own, other = a.columns(None), b.columns(None)
        nested = spans(other[:-1], np.vstack([own[:-1], own[-1] - other[-1]]))
    if not nested:
        raise SymerrError("these models are not nested: the smaller must be a special case of the larger")
    hypothesis = f"{smaller.model.equation.text} against {larger.model.equation.text}"
    hypothesis += "" if smaller.model.is_linear and larger.model.is_linear else " (taken on trust to be nested)"
    return f_test(hypothesis, max(gain, 0) ** 0.5, smaller.dof - larger.dof, larger.solution.misfit, larger.dof)
