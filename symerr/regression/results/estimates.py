"""A solution with its statistics, each computed when asked for."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from symerr.arrays import Array
from symerr.inputs.given import as_quantity
from symerr.primitives.weights import whitened
from symerr.quantities.angles import is_in_radians
from symerr.quantities.arguments import as_probability
from symerr.quantities.operations import apply_elementary, in_unit
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.likelihood import Likelihood, counted_likelihood, normal_likelihood
from symerr.regression.results.joint import equation_of
from symerr.regression.results.parameters import Parameters, keeps_no_rows
from symerr.regression.results.significance import Significance, f_test, ratio, special
from symerr.regression.solvers.triangles import spans, triangle
from symerr.units.unit import Unit


def in_unit_of(given: object, unit: Unit, name: str) -> Quantity:
    """A value for a column or a parameter. One with no unit of its own is in theirs, unless it is in radians."""
    quantity = as_quantity(given, name)
    if unit and not quantity.unit and not is_in_radians(quantity, unit):
        return apply_elementary("unit", quantity, data=unit, name=name)
    return in_unit(quantity, unit)


class Estimates(Parameters):
    @cached_property
    def chi2(self) -> float | None:
        """χ², or None without known uncertainties. For counts and proportions it is Pearson's."""
        if self.weighted and self.stated_us is not None:
            return float(np.sum(np.square(self.residuals / self.stated_us)))
        return self.sse if self.weighted else None

    @cached_property
    def equations(self) -> list[Self]:
        """Of a joint fit: each equation on its own rows, with the parameters of them all."""
        weighting = self.estimate.weighting
        return (
            []
            if self.whole or len(weighting.runs) == 1
            else [equation_of(self, number) for number in range(len(weighting.runs))]
        )

    def counted(self, fitted: Array) -> Likelihood:
        weighting, observed = self.estimate.weighting, self.problem.points[-1]
        laws = [(self.law, slice(None))] if self.whole else zip(weighting.laws, [rows for _, rows in weighting.runs])
        return counted_likelihood([(law, observed[rows], fitted[rows]) for law, rows in laws if law])

    @cached_property
    def likelihood(self) -> Likelihood:
        weighting = self.estimate.weighting
        if self.family == "normal":
            if not self.has_rows and (self.weighted or self.law):
                raise keeps_no_rows()
            is_scaled = self.from_scatter and not weighting.has_own_scatter
            return normal_likelihood(self.at_solution.weights if self.has_rows else None, self.n, self.sse, is_scaled)
        return self.counted(self.problem.points[-1] - self.residuals)

    @property
    def deviance(self) -> float:
        """Twice the log likelihood by which the fit falls short of one through every row. For normal errors, `sse`."""
        return self.sse if self.family == "normal" else self.likelihood.deviance

    @property
    def log_likelihood(self) -> float | None:
        """At the likeliest scatter, if that is estimated. A robust fit has none."""
        return None if self.robust else self.likelihood.logarithm

    @property
    def chi2_p(self) -> float | None:
        """The chance of so large a χ², if the model and the stated uncertainties are right."""
        return (
            float(special().chdtrc(self.dof, self.chi2))
            if self.weighted and self.dof and self.stated_us is None
            else None
        )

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
        """The total sum of squares of the left side, about its mean if R² `is_centred`."""
        return self.total * self.total

    @property
    def r2(self) -> float:
        """R², the share of the total sum of squares that the model accounts for."""
        unexplained = ratio(self.solution.misfit, self.total)
        return 1 - unexplained * unexplained

    @property
    def r2_adjusted(self) -> float:
        """R², adjusted for the number of parameters."""
        return 1 - (1 - self.r2) * (self.n - self.is_centred) / self.dof if self.dof else math.nan

    @property
    def cv(self) -> float:
        """The coefficient of variation: s over the mean of the left side."""
        return ratio(self.s, abs(float(self.problem.points[-1].mean())))

    def s_interval(self, p: float = 0.95) -> tuple[float, float]:
        """The interval that holds the true scatter with probability `p`."""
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
