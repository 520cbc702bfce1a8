"""All that a plot reads of a fit."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.moments import norms
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits
from symerr.regression.inference.residuals import row_us
from symerr.regression.model.fit_model import FitModel
from symerr.regression.results.prediction import response_of, untransform

Values = Mapping[str, Quantity]
Labels = Mapping[str, Any]  # by the name of their column


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a fit that lie along one curve: those of one equation, one group and one level."""

    fit: Fit
    rows: Index
    group: Labels
    levels: Labels

    @property
    def model(self) -> FitModel:
        return self.fit.model

    @property
    def is_joint(self) -> bool:
        return self.fit.whole is not None

    @property
    def response(self) -> str | None:
        """The one column that its left side measures."""
        return response_of(self.model)

    @cached_property
    def given(self) -> Values:
        """Its rows of each column, and the constants."""
        return {name: q.at_rows(self.rows) if q.shape else q for name, q in self.fit.problem.data.given.items()}

    @property
    def predictors(self) -> Values:
        return {name: self.given[name] for name in self.model.predictors}

    @property
    def left(self) -> Quantity:
        return apply(Quantity, self.model.left, [self.given[name] for name in self.model.left_names])

    def own_u(self, column: Quantity) -> Array:
        """Without what the rows share, which moves them all together and so explains none of their scatter."""
        return norms(jacobian(column).without(self.fit.shared))

    def expected_u(self) -> Numbers:
        """Of each row about the curve, with the part that x adds. It is 0 if the fit knows of no weights."""
        fit = self.fit
        if fit.robust or fit.stated_us is not None:
            return self.own_u(self.left)
        return row_us(fit)[self.rows] / (fit.scale if fit.weighted else 1) if fit.weighted or fit.law else 0.0

    def mean(self, at: Values) -> Quantity:
        return self.fit.predict(**at, **self.levels)

    def new_row(self, at: Values) -> Quantity | None:
        """Only where its uncertainty is the fit's own estimate."""
        try:
            return None if self.fit.weighted else self.fit.predict_new(**at, **self.levels)
        except SymerrError:  # the weights depend on a column that is not along the axis
            return None

    def untransformed(self, left: Array, at: Values) -> Array:
        return untransform(self.fit, self.fit.scope, left, at)

    @property
    def bounds(self) -> tuple[float, float]:
        """Of the mean of its left side: a count is not negative, and a proportion is at most 1."""
        if self.fit.family == "normal" or not self.fit.law:
            return -math.inf, math.inf
        _, offset, gain = self.fit.law.law.constants
        ends = [(end - np.asarray(offset)) / gain for end in (0, 1 if self.fit.family == "binomial" else math.inf)]
        return min(map(np.min, ends)), max(map(np.max, ends))


def is_fit(subject: object) -> TypeGuard[Fit | Fits]:
    return isinstance(subject, Fit | Fits)


def _by_level(fit: Fit, group: Labels) -> Iterator[Part]:
    columns = {name: fit.problem.data.labelled[name] for name in fit.model.levels.values()}
    if not columns:
        yield Part(fit, np.arange(fit.n), group, {})
        return
    kinds, kind_of_row = np.unique([each.codes for each in columns.values()], axis=1, return_inverse=True)
    for kind, codes in enumerate(kinds.T):
        levels = {name: each.labels[code] for (name, each), code in zip(columns.items(), codes)}
        yield Part(fit, np.flatnonzero(kind_of_row.ravel() == kind), group, levels)


def parts_of(fit: Fit | Fits) -> Iterator[Part]:
    """A group is fitted only when its turn comes. One that cannot be has no part."""
    groups: Iterable[tuple[Labels, Fit]]
    if isinstance(fit, Fits):
        groups = (({fit.by: label}, fit[label]) for label in fit.labels if label not in fit.failed)
    else:
        groups = [({}, fit)]
    for group, whole in groups:
        for equation in whole.equations or [whole]:
            yield from _by_level(equation, group)


def variable_of(fit: Fit | Fits) -> Quantity | None:
    """The column along the x axis, if the fit has just one."""
    first = next(parts_of(fit)).fit
    return first.problem.data.given[names[0]].named(names[0]) if len(names := first.model.predictors) == 1 else None
