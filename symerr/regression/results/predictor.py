"""A fit in use: its curve at new values, and the value that gives a new reading."""

from functools import cached_property
from typing import Self

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError, listed
from symerr.inputs.given import as_quantity
from symerr.kernels.rows import common_shape, over_rows
from symerr.quantities.arguments import as_probability
from symerr.quantities.quantity import Quantity
from symerr.regression.model.columns import as_mapping, as_variable
from symerr.regression.results import prediction
from symerr.regression.results.calibration import calibrate
from symerr.regression.results.estimates import Estimates
from symerr.regression.results.prediction import Scope, Untransformed, scope_of


class Predictor(Estimates):
    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.model, self.problem.data.given)

    def design(self, data: object = None) -> Array:
        """A linear model's design matrix for these data or its own, with columns in the order of `params`."""
        model = self.model
        if not self.curve.is_linear:
            raise SymerrError("a nonlinear model has no design matrix")
        if data is None:
            return self.problem.columns(None)[:-1].T
        if self.levels or self.equations:
            raise SymerrError("a fit with levels or several equations gives only the design matrix of its own rows")
        data = as_mapping(data, model.columns)
        at = prediction.given_predictors(model, {n: as_variable(data[n], n) for n in model.predictors if n in data})
        lengths = [each.shape for each in at.values()] or [np.shape(data[n]) for n in model.columns if n in data]
        known = {**self.scope.constants, **at}
        inputs = [*(known[name].value for name in model.variables), 0.0]
        return np.column_stack(over_rows(model.curve.design, inputs, common_shape(lengths, list(at)) or (1,))[:-1])

    def _equation_for(self, given: dict[str, object]) -> Self:
        """Of a joint fit, the one whose left side is given as `of`, or else the one that takes these variables."""
        if not self.equations:
            return self
        lefts = [part.model.left_text for part in self.equations]
        if "of" in given:
            if (left := given.pop("of")) not in lefts:
                raise SymerrError(f"the fit has no equation for {left}", hint=f"its left sides are {listed(lefts)}")
            return self.equations[lefts.index(left)]
        takers = [
            part
            for part in self.equations
            if given and set(given) <= {*part.model.predictors, *part.model.levels.values()}
        ]
        if len(takers) != 1:
            raise SymerrError("this fit has several equations", hint=f'say which, as in of = "{lefts[0]}"')
        return takers[0]

    def predict(self, /, **x: object) -> Quantity:
        """The mean of the left side at these values of the right side's columns.

        A value may be a column, or have an uncertainty. Of a joint fit, `of` names the left side that is meant.

        >>> fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]})
        >>> fit.predict(x=4)
        2.70 ± 0.33
        """
        fit = self._equation_for(x)
        return prediction.predict(fit, fit.scope, x)

    def predict_new(self, /, u_new: object = None, **x: object) -> Quantity:
        """One new observation of the left side, with its scatter. `u_new` is its u, needed where the rows' own differ.

        >>> fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]})
        >>> fit.predict_new(x=4)
        2.70 ± 0.69
        """
        fit = self._equation_for(x)
        return prediction.predict(
            fit, fit.scope, prediction.as_in_a_new_row(fit, x) if u_new is None else x, True, u_new
        )

    def untransformed(self, predicted: Quantity, /, p: float = 0.95, **x: object) -> Untransformed:
        """A prediction of a left side such as log(y), with its interval, as y."""
        fit = self._equation_for(x)
        at, predicted = prediction.given_predictors(fit.model, x) if x else {}, as_quantity(predicted)
        return prediction.in_original_variable(fit, fit.scope, predicted, as_probability(p), at)

    def calibrate(self, new_readings: object, **others: object) -> Quantity:
        """The x at which the curve gives the mean of these readings, with any other variables as they are given.

        Readings with no uncertainty of their own get the fit's scatter.

        >>> fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]})
        >>> fit.calibrate([2.5, 2.7])
        3.86 ± 0.76
        """
        fit = self._equation_for(others)
        return calibrate(fit, fit.scope, new_readings, others)
