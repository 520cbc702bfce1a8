"""A fit for each group. Those that can are stepped together; any in doubt is fitted alone, by the usual route."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from symerr.errors import SymerrError, counted
from symerr.quantities.operations import joined, restated, take
from symerr.quantities.quantity import Quantity, operand
from symerr.regression.estimation.stated_laws import MixedLaws
from symerr.regression.estimation.weighting import Weighting
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits, GroupFigures
from symerr.regression.model.columns import Columns
from symerr.regression.model.data import models_for, snapshot
from symerr.regression.model.equation import Equation
from symerr.regression.model.request import Request
from symerr.regression.results.prediction import Scope, scope_of
from symerr.regression.single import fit_columns, require_a_predictor, require_rows_chosen, starts_and_bounds
from symerr.regression.together import Together
from symerr.units.unit import PLAIN

_JOINED_AT_ONCE = 1000


def fit_groups(request: Request, equation: Equation, columns: Columns) -> Fits:
    require_rows_chosen(request, columns)
    groups = Groups(request, equation, columns)
    require_one_fitted(request, groups.figures)
    return Fits(groups.models[0], request.by or "", groups.figures, groups)


def require_one_fitted(request: Request, figures: GroupFigures) -> None:
    if len(figures.failed) == len(figures.labels):
        causes = [f"; in {request.by} {label}, {cause}" for label, cause in figures.failed.items()]
        raise SymerrError(f"no group could be fitted{''.join(causes[:1])}", request.equation.span)


class Groups:
    def __init__(self, request: Request, equation: Equation, columns: Columns) -> None:
        assert request.by
        self._request, self._equation, self.models = request, equation, models_for(equation, columns)
        codes, labels = columns.labelled[request.by].without_unused()
        for name in {name for model in self.models for name in model.columns}:
            if len(columns.given[name]) != codes.size:
                message = f"{request.by} has {counted(codes.size, 'row')}, but {name} has {len(columns.given[name]):,}"
                raise SymerrError(message, equation.span)
        unlabelled = int(np.count_nonzero(codes < 0))
        if unlabelled or (codes[1:] < codes[:-1]).any():
            order = np.argsort(codes, kind="stable")[unlabelled:]
            columns, codes = columns.of_rows(order, codes.size), codes[order]
        self._columns, self._codes, self._labels = columns, codes, labels
        self._starts = np.searchsorted(codes, np.arange(len(labels) + 1))
        self._fits: dict[int, Fit] = {}
        self._failed = {at: columns.spoilt[label] for at, label in enumerate(labels) if label in columns.spoilt}
        self._together = self._stepped_together()
        self.figures = self._together.figures(labels) if self._together else self._one_by_one()
        self.figures.failed = {labels[group]: self._failed[group] for group in sorted(self._failed)}
        self.figures.left_out = unlabelled + codes.size * len(self.models) - int(self.figures.rows.sum())

    def _alone(self, group: int, start: dict[str, float] | None = None) -> Fit | None:
        """None if it cannot be fitted."""
        if group not in self._fits and group not in self._failed:
            request = self._request._replace(by=None, where=None, start=start or self._request.start)
            columns = self._columns.of_rows(np.arange(*self._starts[group : group + 2]), self._codes.size)
            try:
                self._fits[group] = fit_columns(request, self._equation, columns)
                self._fits[group].where = f"{self._request.by} == {self._labels[group]!r}".replace("'", '"')
            except SymerrError as error:
                self._failed[group] = error.message
        return self._fits.get(group)

    def _stepped_together(self) -> Together | None:
        """None where the groups are more than rows with a weight each, or where one has a row that cannot be used."""
        request, weighting = self._request, None
        if len(self.models) > 1 or self._equation.levels or not self._labels:
            return None
        with suppress(SymerrError, MixedLaws):
            data, codes = snapshot(request, self._equation, self._columns), self._codes
            if data.left_out:
                rows = np.arange(codes.size) if self._columns.rows is None else self._columns.rows
                codes = codes[np.isin(rows, np.asarray(data.kept))]
            sizes = np.bincount(codes, minlength=len(self._labels))
            weighting = Weighting(data, request, (np.cumsum(sizes) - sizes)[sizes > 0]) if codes.size else None
        if weighting is None:
            return None
        require_a_predictor(data)
        start, bounds = starts_and_bounds(request, data)
        if (
            not weighting.is_plain
            or weighting.is_carried
            or weighting.noise.shared
            or (weighting.us and request.rescale)
        ):
            return None
        together = Together(weighting, sizes, start, bounds, self._alone)
        if not weighting.in_doubt():
            return together
        weighting.follow(together.fitted())
        return together if weighting.in_doubt() else Together(weighting, sizes, start, bounds, self._alone)

    def _one_by_one(self) -> GroupFigures:
        fits = [self._alone(group) for group in range(len(self._labels))]
        names = list({name: None for fit in fits if fit for name in fit.estimates}) or self.models[0].parameters
        found = np.full((2, len(names), len(fits)), np.nan)
        for group, fit in self._fits.items():
            for name, each in fit.estimates.items():
                found[:, names.index(name), group] = each.value, each.u
        rows = np.array(
            [fit.n if fit else size * len(self.models) for fit, size in zip(fits, np.diff(self._starts))], dtype=np.intp
        )
        s = np.array([fit.s if fit else np.nan for fit in fits])
        weighting = " ".join(dict.fromkeys(fit.weighting for fit in self._fits.values()))
        return GroupFigures(self._labels, names, found[0], found[1], rows, s, {}, weighting=weighting)

    def fit(self, group: int) -> Fit:
        if (found := self._alone(group, dict(zip(self.figures.names, self.figures.values[:, group].tolist())))) is None:
            raise SymerrError(self._failed.pop(group))
        return found

    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.models[0], self._columns.given)

    def node(self) -> Quantity:
        return self._node

    @cached_property
    def _node(self) -> Quantity:
        is_there, names = np.isfinite(self.figures.values), self.figures.names
        if self._together:
            fitted = self._together.node()
        else:
            cells = [restated(self._fits[group].estimates[names[at]], PLAIN) for at, group in np.argwhere(is_there)]
            fitted = joined([joined(cells[at : at + _JOINED_AT_ONCE]) for at in range(0, len(cells), _JOINED_AT_ONCE)])
        if is_there.all():
            return fitted
        rows = np.where(is_there.ravel(), np.cumsum(is_there) - 1, fitted.size)
        return take(joined([fitted, operand(np.full(1, np.nan))]), rows)
