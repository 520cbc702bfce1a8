"""The result of a fit, and the comparison of two."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from symerr.document.model import Block, Paragraph
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.first_order.matrices import same
from symerr.primitives.weights import own_weights
from symerr.regression.estimates import spans
from symerr.regression.predictor import Predictor
from symerr.regression.profile import Profile, profile
from symerr.regression.region import Region, region
from symerr.regression.residuals import Diagnostics, RowStatistics, diagnostics, row_statistics
from symerr.regression.significance import Significance, f_test
from symerr.regression.summary import summary


class Fit(Predictor, Result):
    """Correlated parameters with their inference. It is a snapshot: later changes to the data do not reach it."""

    name: str | None = None  # at the prompt
    full = False  # whether a report shows all of its summary
    left_out = 0  # rows with missing values
    remarks: Sequence[str] = ()  # to show after the summary

    def region(self, *names: str, p: float = 0.95) -> Region:
        """The joint confidence region of these parameters, or of all."""
        return region(self, names, p)

    def profile(self, *names: str, p: float = 0.95) -> Profile:
        """Profile intervals of these parameters, or of all. A shared source widens them in quadrature."""
        return profile(self, names, p)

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
