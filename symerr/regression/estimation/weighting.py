"""How a fit's rows count. Whatever in that depends on the curve is taken at the fitted values."""

import numpy as np

from symerr.arrays import Array, Index
from symerr.errors import SymerrError
from symerr.first_order.moments import are_rows_independent
from symerr.graph.maps import at
from symerr.kernels.careful import repaired_outputs
from symerr.primitives.scores import huber_weights, score_program
from symerr.primitives.weights import weights_of, whitened
from symerr.propagation.weighting import shared_factor
from symerr.regression.estimation.laws import BINOMIAL, POISSON, RowLaw, relative_law
from symerr.regression.estimation.noise import (
    from_neighbours,
    noise_of,
    own_covariances,
    own_us,
    shared_us,
    shared_variables,
    steadier,
)
from symerr.regression.estimation.stated_laws import Pattern, apparent_law, following_shown, stated_law
from symerr.regression.estimation.unknown_scatter import Scatter, above_rounding, scatters_of
from symerr.regression.model.data import Snapshot
from symerr.regression.model.request import Request
from symerr.regression.solvers.errors_in_variables import ErrorsInVariables
from symerr.regression.solvers.problem import Problem
from symerr.regression.solvers.triangles import Triangle, spans, triangles_over_rows

ONE_GROUP = np.zeros(1, dtype=np.intp)


class Weighting:
    """`starts` has the first row of each group, if these rows are to be fitted in groups.

    If they are a part of more, `whole` is the pattern that the u of them all follow.
    """

    def __init__(
        self, data: Snapshot, request: Request, starts: Index = ONE_GROUP, whole: Pattern | None = None
    ) -> None:
        self.data, self.noise, self.robust = data, noise_of(data), request.robust
        self.left, self.runs = len(data.points) - 1, data.runs
        self.us = {position: own_us(self.noise, position) for position in self.noise.own}
        self.is_independent = not self.us or are_rows_independent(*self.noise.own.values())
        self.is_stated = [self.left in self.us and bool(self.us[self.left][rows].any()) for _, rows in self.runs]
        self.laws: list[RowLaw | None] = [None] * len(self.runs)
        for number, (part, rows) in enumerate(self.runs):
            if request.weights:
                self.laws[number] = relative_law(request.weights, part)
            elif self.is_stated[number] and self.is_independent and not request.as_observed:
                self.laws[number] = stated_law(part.quantities[-1], self.us[self.left][rows], starts, whole)
        self.is_known = all(self.is_stated)
        self.is_rescaled = request.rescale or self.robust
        self.has_own_scatter = not self.is_known and (bool(self.us) or len(self.runs) > 1)  # not one factor on it all
        self.with_shared = bool(self.us and self.noise.shared) and not self.robust
        self.steadier = None
        if self.is_known and not any(self.laws) and not request.as_observed:
            self.steadier = from_neighbours(data, self.noise, self.us[self.left])
            self.steadier = steadier(self.noise, self.us[self.left]) if self.steadier is None else self.steadier
        self._starts, self._is_as_stated = starts, request.as_observed or self.steadier is not None
        self._refuse_what_cannot_be_weighted(request)
        self._stated = own_covariances(self.noise, self.us, self.is_independent, self.has_own_scatter)
        # Weights that are not the inverse of the rows' covariance leave each row's u to be carried through.
        self.is_carried = self.steadier is not None or bool(request.weights and any(self.is_stated))

    def _refuse_what_cannot_be_weighted(self, request: Request) -> None:
        data, span, is_left_only = self.data, request.equation.span, not self.moves_points
        if self.robust and (not is_left_only or not self.is_independent or len(self.runs) > 1):
            raise SymerrError("a robust fit takes one equation of independent rows, with exact predictors", span)
        if self.robust and self.family != "normal":
            raise SymerrError("counts and proportions are fitted by their likelihood, which has no robust form", span)
        if request.weights and any(self.is_stated) and not (is_left_only and self.is_independent and self.is_known):
            hint = "drop the weights, or fit value(y) to let them alone count"
            raise SymerrError("the rows' uncertainties and the weights cannot both count here", span, hint)
        if not self.us or not self.is_independent:
            return
        lacking = np.sum([*self.us.values()], axis=0) + shared_us(self.noise) == 0
        lacking &= True if self.steadier is None else self.steadier == 0
        for (_, rows), law, is_stated in zip(self.runs, self.laws, self.is_stated):
            for row in np.flatnonzero(lacking[rows])[: int(is_stated and not law)]:
                message = f"{data.place(rows.start + row)}, has no uncertainty, while other rows have"
                raise SymerrError(message, span, "give every row an uncertainty, or none")

    @property
    def family(self) -> str:
        if not any(self.laws):
            return "normal"
        kinds = {law.kind if law and law.kind in (POISSON, BINOMIAL) else "normal" for law in self.laws}
        return kinds.pop() if len(kinds) == 1 else "normal"

    @property
    def moves_points(self) -> bool:
        """Whether a predictor has an uncertainty of its own in each row."""
        return not self.us.keys() <= {self.left}

    @property
    def is_plain(self) -> bool:
        """Whether each row has just a weight, which no other row has a part in."""
        is_own = not self.moves_points and self.is_independent and not self.with_shared
        return is_own and not self.has_own_scatter and len(self.runs) == 1 and not self.robust

    @property
    def is_reweighted(self) -> bool:
        return self.robust or self.has_own_scatter or any([law.follows_curve for law in self.laws if law])

    def in_doubt(self) -> list[int]:
        """The equations whose u have no law, but might yet follow the observed values."""
        if self.left not in self.us or self._is_as_stated or not self.is_independent:
            return []
        parts = [self.us[self.left][rows] for _, rows in self.runs]
        return [number for number, us in enumerate(parts) if not self.laws[number] and 0 < us.min() < us.max()]

    def follow(self, fitted: Array) -> None:
        """Give those the laws that the residuals from these values show."""
        for number in self.in_doubt():
            part, rows = self.runs[number]
            stated = part.quantities[-1], self.us[self.left][rows], self._starts
            self.laws[number] = apparent_law(*stated, following_shown(*stated, part.target - fitted[rows]))

    def follows_curve(self, first: Problem, values: Array) -> bool:
        """Whether the first problem, which this solves, is not yet the last."""
        if self.is_reweighted:
            return True
        if self.with_shared:  # if the parameters take it all up, it would change neither them nor χ²
            shared, at = shared_variables(first, self.noise, values), first.at(values)
            columns = (whitened(each, at.weights) for each in (at.columns(values)[:-1], shared.T))
            self.with_shared = bool(shared.size) and not spans(*columns)
        return self.with_shared

    def fitted(self, values: Array) -> Array:
        return repaired_outputs(self.data.curve.program, [*values, *self.data.points[:-1]], self.data.target.shape)[0]

    def variances(self, values: Array | None) -> Array | None:
        """Of the left side, by its laws or as stated; but for a factor where the scatter is unknown."""
        if not any(self.laws) and self.left not in self.us:
            return None
        fitted = None if values is None or not any(self.laws) else self.fitted(values)
        found = np.ones(len(self.data.target))
        for (_, rows), law, is_stated in zip(self.runs, self.laws, self.is_stated):
            if law:
                found[rows] = law.first if fitted is None else law.law.variances(fitted[rows])
            elif is_stated:
                found[rows] = self.us[self.left][rows] ** 2 if self.steadier is None else self.steadier[rows]
        return found

    def first_problem(self) -> Problem:
        """Before there is a curve."""
        problem = self.problem(None)
        if any([law.eased is not None for law in self.laws if law]):
            sides = [
                part.target if not law or law.eased is None else law.eased
                for (part, _), law in zip(self.runs, self.laws)
            ]
            problem.points[-1] = np.concatenate(sides)
        return problem

    def problem(self, values: Array | None, robust: bool = True) -> Problem:
        """With the weights that hold at these parameters."""
        data, stated = self.data, self._stated
        if not (self.us or any(self.laws) or self.robust or self.has_own_scatter):
            return Problem(data)
        if self.is_plain and not any(self.laws) and self.steadier is None and self.us[self.left].all():
            return Problem(data, 1 / self.us[self.left])  # whose squares might not fit a float
        own = self.variances(values)
        if self.has_own_scatter:
            own = self._with_scatter(np.ones(len(data.target)) if own is None else own, values)
            if values is None:
                return Problem(data, own**-0.5)
        if self.robust and robust and values is not None:
            own = np.ones(len(data.target)) if own is None else own
            own = own / huber_weights((data.target - self.fitted(values)) / np.sqrt(own)) ** 2
        if stated is None:
            return Problem(data, None if own is None else own**-0.5)
        problem = self._with_covariances(stated, own)
        if self.with_shared and values is not None:
            return problem.sharing(shared_variables(problem, self.noise, values))
        return problem

    def _with_covariances(self, stated: Array, own: Array | None) -> Problem:
        covariances, positions = stated.copy(), sorted({*self.us, self.left})
        assert own is not None
        if self.is_independent:
            covariances[-1, -1] = own
        else:  # the rows keep their correlations
            stated_us = np.sqrt(covariances[-1, -1].diagonal())
            ratios = np.divide(np.sqrt(own), stated_us, out=np.ones(own.size), where=stated_us > 0)
            covariances[-1] *= ratios[:, None]
            covariances[:, -1] *= ratios
            np.fill_diagonal(covariances[-1, -1], own)
        shared, total = None, sum(self.us.values(), own)
        if self.left in self.noise.shared and not total.all():  # what they share is all that some rows have
            shared = shared_factor(self.noise.shared[self.left], total)
        if len(positions) == 1:
            return Problem(self.data, weights_of(covariances[0, 0], shared), covariances[0, 0])
        return ErrorsInVariables(self.data, own**-0.5 if own.all() else None, positions, covariances, shared)

    @property
    def takes_one_pass(self) -> bool:
        return self.is_plain and self.laws[0] is not None

    def triangle(self, values: Array, rows: Index | None = None) -> Array:
        """The same as that of its problem at these parameters, or of some rows of that; where it can, in one pass."""
        data, law = self.data, self.laws[0]

        def in_general(values: Array) -> Array:
            return self.held_at(values, rows)(values)

        if not self.takes_one_pass:
            return in_general(values)
        assert law is not None
        program = score_program(data.curve.program, len(values), law.law.program)
        points = [at(each, rows) if each.ndim else each for each in map(np.asarray, [*data.points, *law.law.constants])]
        with np.errstate(all="ignore"):
            return triangles_over_rows(program, points, points[self.left].size, None, in_general)(values)

    def held_at(self, values: Array, rows: Index | None = None) -> Triangle:
        """With the weights of these parameters, wherever it is asked."""
        problem = self.problem(values)
        return (problem if rows is None else problem.subset(rows)).triangle

    def _with_scatter(self, own: Array, values: Array | None) -> Array:
        """At first, each equation is as uncertain as it is spread."""
        own, found = own.copy(), {} if values is None else self.scatters(values)
        for number, (part, rows) in enumerate(self.runs):
            if number in found:
                own[rows] *= above_rounding(found[number].s, part) ** 2
            elif not self.is_stated[number]:
                own[rows] *= above_rounding(np.ptp(part.target), part) ** 2 / np.median(own[rows])
        return own

    def scatters(self, values: Array) -> dict[int, Scatter]:
        own, right = self.variances(values), {key: us for key, us in self.us.items() if key != self.left}
        left = np.ones(len(self.data.target)) if own is None else own
        return scatters_of(self.data, values, left, right, self.is_stated)
