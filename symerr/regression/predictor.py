"""A fit in use: its curve at new values, and the value that gives a new reading."""

from functools import cached_property
from typing import Any

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.inputs.constructors import as_quantity
from symerr.kernels.operations import extremes
from symerr.kernels.rows import common_shape, over_rows
from symerr.quantities.arguments import as_probability
from symerr.quantities.quantity import Quantity
from symerr.regression import prediction
from symerr.regression.data import as_mapping, as_variable
from symerr.regression.estimates import Estimates
from symerr.regression.prediction import Scope, Untransformed


class Predictor(Estimates):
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
