"""The result of a fit."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, overload

from symerr.document.model import Block, Paragraph
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.quantities.quantity import Quantity
from symerr.regression.inference.criteria import criteria
from symerr.regression.inference.diagnostics import Diagnostics, diagnostics
from symerr.regression.inference.hypotheses import parameter_test
from symerr.regression.inference.limits import Limits, limits
from symerr.regression.inference.profile import Profile, profile, profile_of
from symerr.regression.inference.region import Region, region
from symerr.regression.inference.residuals import RowStatistics, row_statistics
from symerr.regression.inference.scatter import lack_of_fit, sigma
from symerr.regression.inference.summary import full_summary, heading
from symerr.regression.results.predictor import Predictor
from symerr.regression.results.significance import Significance


def _require_names(names: Sequence[object], hint: str) -> None:
    if not all(isinstance(name, str) for name in names):
        raise SymerrError('a parameter is given here by its name, such as "b"', hint=hint)


class Fit(Predictor, Result):
    """What `fit` gives: correlated parameters, with the questions that can be asked of them.

    It is a snapshot, which later changes to the data do not reach. `n` is the number of rows that were used, and
    `left_out` that of the rows with missing values. `dof` is `n` less the number of parameters. `sse` is the sum of the
    squared residuals and `s` their standard deviation, both weighted if the fit is.

    >>> fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]})
    >>> fit.params["b"], fit.dof
    (0.70 ± 0.19, 3)
    """

    name: str | None = None  # at the prompt
    full = False  # whether a report shows all of its summary
    remarks: Sequence[str] = ()  # to show after the summary

    def region(self, *names: str, p: float = 0.95) -> Region:
        """The joint confidence region of these parameters, or of all."""
        _require_names(names, "for quantities, write se.region(a, b)")
        return region(self, names, p)

    @overload
    def profile(self, quantity: Quantity, /, *, p: float = 0.95) -> tuple[float, float]: ...
    @overload
    def profile(self, *names: str, p: float = 0.95) -> Profile: ...
    def profile(self, *names: Any, p: float = 0.95) -> Profile | tuple[float, float]:
        """Profile intervals of the parameters with these names, or of them all. They hold where a model bends.

        Given one quantity that is a function of the parameters, it gives the two ends for that.

        >>> data = {"S": [0.5, 1, 2, 4, 8, 16], "R": [0.9, 1.5, 2.4, 3.2, 4.1, 4.4]}
        >>> fit = se.fit("R = Rmax*S/(K + S)", data)
        >>> [round(end, 2) for end in fit.profile("K")["K"]]
        [1.95, 2.77]
        """
        if len(names) == 1 and isinstance(names[0], Quantity):
            return profile_of(self, names[0], p)
        return profile(self, names, p)

    def rows(self, p: float = 0.95) -> RowStatistics:
        """The fit row by row: fitted values, their intervals at the level `p`, residuals and influence."""
        return row_statistics(self, p)

    def diagnostics(self, alpha: float = 0.01) -> Diagnostics:
        """Checks of the fit's assumptions. Each test is at the level `alpha`.

        >>> fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]})
        >>> fit.diagnostics().ok
        True
        """
        return diagnostics(self, alpha)

    def test(
        self, name: str, value: object = 0, alternative: str = "two-sided", *, alpha: float = 0.05
    ) -> Significance:
        """The t test of a parameter against a value. `se.test` takes any quantity.

        >>> fit = se.fit("y = a + b*x", {"x": [1, 2, 3, 4, 5], "y": [1, 1, 2, 2, 4]})
        >>> round(fit.test("b", 0, "greater").p, 4)
        0.0177
        """
        _require_names([name], "for a quantity, write se.test(quantity, value)")
        return parameter_test(self.parameter(name), value, alternative, alpha)

    def lack_of_fit(self, alpha: float = 0.05) -> Significance:
        """The test of whether the model misses the means of replicates by more than their own scatter allows."""
        return lack_of_fit(self, alpha)

    def limits(
        self,
        /,
        alpha: float = 0.05,
        beta: float | None = None,
        *,
        k: float = 3,
        readings: int = 1,
        u_new: object = None,
        **others: object,
    ) -> Limits:
        """The limits of decision, detection and quantification, for the mean of so many `readings`.

        `alpha` is the chance that a blank is taken for a detection, and `beta` that a sample at the detection limit is
        missed; it is `alpha` unless given. From the quantification limit up, an interval is within 1/`k` of its result.
        `u_new` is as for `predict_new`, and `others` are the values of any other variables.

        >>> data = {"c": [0, 1, 2, 3, 4], "A": [0.01, 0.20, 0.41, 0.59, 0.80]}
        >>> round(se.fit("A = a + b*c", data).limits().detection, 2)
        0.24
        """
        return limits(self._equation_for(others), alpha, beta, k, readings, u_new, others)

    @cached_property
    def sigma(self) -> Quantity:
        """The residual standard deviation, with the distribution that its dof give it."""
        return sigma(self)

    @property
    def aic(self) -> float:
        """Akaike's information criterion; a lower one is better. An estimated scatter counts as a parameter."""
        return criteria(self).aic

    @property
    def aicc(self) -> float:
        """AIC, corrected for few rows. It is infinite if they are too few."""
        return criteria(self).aicc

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, which charges more than AIC for each parameter."""
        return criteria(self).bic

    def blocks(self) -> list[Block]:
        return [heading(self), *full_summary(self, self.where), *map(Paragraph, self.remarks)]

    def data(self) -> Mapping[str, object]:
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
