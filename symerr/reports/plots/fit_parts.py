"""All that a plot reads of a fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.regression.model import FitModel
from symerr.regression.prediction import response_of, untransform
from symerr.regression.problem import ErrorsInVariables
from symerr.regression.residuals import row_us

Values = Mapping[str, Quantity]


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a fit that lie along one curve."""

    model: FitModel
    given: Values  # its rows of each column, and the constants
    left: Array  # the left side in each row
    left_u: Numbers  # as it was stated
    row_u: Numbers  # of a row about the curve, where the rows' uncertainties are known
    scatter: float  # of a new row, where they are not
    mean: Callable[[Values], Quantity]  # of the left side, at these predictors
    response: str | None  # the column that the left side transforms
    untransformed: Callable[[Array, Values], Array]  # the response that gives a left side
    label: str = ""  # of its level or group
    equation: int | None = None  # which of a joint fit's


def is_fit(subject: Any) -> bool:
    return isinstance(subject, Fit)


def parts_of(fit: Any) -> list[Part]:
    model, problem = fit.model, fit.problem
    left_u = row_u = row_us(fit) / fit.scale if fit.weighted else 0.0
    if isinstance(problem, ErrorsInVariables):  # a row's u includes that of x, which has its own bar
        left_u = np.sqrt(problem.own_variances(len(model.variables)))
    return [
        Part(
            model,
            problem.data.given,
            problem.points[-1],
            left_u,
            row_u,
            0.0 if fit.weighted else fit.s,
            lambda at: fit.predict(**at),
            response_of(model),
            lambda left, at: untransform(fit, fit.scope, left, at),
        )
    ]


def variable_of(fit: Any) -> Quantity | None:
    """The column along the x axis, if the fit has just one."""
    part = parts_of(fit)[0]
    names = {name.rstrip("'") for name in part.model.predictors}
    return part.given[name].named(name) if len(names) == 1 and (name := names.pop()) else None
