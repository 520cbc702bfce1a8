"""Fits as series, on the scale that they were fitted on, on their straight-line axes or on the original ones."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.document.math import Accent, Symbol
from symerr.document.model import Number, Text, Words, inlines
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import effective_dof
from symerr.graph.node import unit_of
from symerr.inputs.constructors import measured
from symerr.quantities.operations import apply, in_unit
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits
from symerr.reports.plots.fit_parts import Part, Values, parts_of
from symerr.reports.plots.labels import name_of
from symerr.reports.plots.options import Options
from symerr.reports.plots.series import Band, Column, Curve, Series, index_of, require_few_enough
from symerr.reports.plots.straight import Abscissa, straight_abscissa
from symerr.sampling.distributions import coverage_factor

_NUDGE = 1e-4  # of the way to a band's edge, which shows on which side the edge must end up


def _first_order_band(quantity: Quantity, p: float) -> Band:
    """With Student's t, as in a fit's table of parameters. Sampling each point of it would be dear."""
    found = first_order(quantity)
    u = np.broadcast_to(found.u, quantity.shape)
    reach = u * coverage_factor(p, np.broadcast_to(effective_dof(found.jacobian, u), u.shape))
    return quantity.value - reach, quantity.value + reach


def _carried(band: Band, middle: Array, convert: Callable[[Array], Array]) -> Band:
    """A band on another scale. An edge that has crossed a pole, as 1/R does at zero, is without bound."""
    centre, ends = convert(middle), []
    for edge in band:
        side, end = np.sign(convert(middle + _NUDGE * (edge - middle)) - centre), convert(edge)
        ends.append(np.where(side == 0, centre, np.where(side * (end - centre) > 0, end, side * np.inf)))
    return np.minimum(*ends), np.maximum(*ends)


@dataclass(frozen=True)
class _View:
    """A part of a fit, with the left side of `scale` upwards, or with None its response."""

    part: Part
    scale: Part | None
    abscissa: Abscissa | None  # by default, its one predictor

    @property
    def _is_as_fitted(self) -> bool:
        if self.scale is None:
            return not self.part.model.is_transformed
        return self.scale.model.left_text == self.part.model.left_text

    def _on_scale(self, response: Quantity, at: Values) -> Quantity:
        if self.scale is None:
            return response
        model, known = self.scale.model, {**self.scale.given, **at, str(self.scale.response): response}
        return apply(Quantity, model.left, [in_unit(known[name], model.units[name]) for name in model.left_names])

    def _heights(self, left: Array, at: Values) -> Array:
        part = self.part
        if self._is_as_fitted:
            return left
        response = part.untransformed(left, at) if part.model.is_transformed else left
        response = np.where(np.isfinite(response), response, np.nan)
        return np.asarray(self._on_scale(measured(response, unit=part.given[str(part.response)].unit), at).value)

    def _mean(self, at: Values, rows: int) -> Array:
        return self._heights(np.broadcast_to(self.part.mean(at).value, rows), at)

    def _column(self, name: Text, quantity: Quantity) -> Column:
        return Column(name, unit_of(quantity), np.asarray(quantity.value), self.part.own_u(quantity))

    @cached_property
    def _observed(self) -> Column:
        part = self.part
        if self._is_as_fitted:
            return self._column(name_of(part.model.left_text), part.left)
        if part.response is None:
            raise SymerrError(f"the left side of {part.model.text} cannot be solved for one column")
        name = name_of(self.scale.model.left_text if self.scale else part.response)
        return self._column(name, self._on_scale(part.given[part.response], part.predictors))

    def _fitted(self) -> tuple[Array, Numbers]:
        u = self.part.expected_u() if self._is_as_fitted else self._observed.u
        return self._mean(self.part.predictors, self.part.rows.size), u

    def _bands(self, at: Values, p: float) -> list[Band]:
        mean, new, bounds = self.part.mean(at), self.part.new_row(at), self.part.bounds
        bands = [_first_order_band(each, p) for each in (mean, new) if each is not None]
        bands = [(np.clip(low, *bounds), np.clip(high, *bounds)) for low, high in bands]
        if self._is_as_fitted:
            return bands
        return [_carried(band, np.asarray(mean.value), lambda left: self._heights(left, at)) for band in bands]

    def _along(self, name: str) -> tuple[Column, Curve]:
        column = self.part.given[name]
        abscissa = self.abscissa or Abscissa(name_of(name), lambda at: at[name])

        def at(grid: Array) -> Values:
            return {name: measured(grid, unit=column.unit)}

        def path(grid: Array) -> tuple[Array, Array]:
            return np.asarray(abscissa.of(given := at(grid)).value), self._mean(given, grid.size)

        curve = Curve(np.asarray(column.value), path, lambda grid, p: self._bands(at(grid), p))
        return self._column(abscissa.name, abscissa.of(self.part.predictors)), curve

    def _without_one_predictor(self) -> tuple[Column, Curve]:
        """Against the term in which it is straight, or else against the fitted value; a constant, against the index."""
        y, (fitted, _) = self._observed, self._fitted()
        if self.abscissa:
            x = self._column(self.abscissa.name, self.abscissa.of(self.part.predictors))
        elif self.part.predictors:
            hat = Accent(y.name if isinstance(y.name, Symbol) else Symbol("y"), "hat")
            x = Column(Words(["fitted ", *inlines(y.name)], hat), y.unit, fitted)
        else:
            x = index_of(self.part.rows)
        ends = [x.value.argmin(), x.value.argmax()]
        return x, Curve(x.value, lambda grid: (grid, np.interp(grid, x.value[ends], fitted[ends])))

    def series(self, name: Text, key: Hashable, apart: Collection[str]) -> Series:
        """A left side that is transformed, or is among those kept `apart`, has a panel of its own."""
        names, model = self.part.model.predictors, (self.scale or self.part).model
        x, curve = self._along(names[0]) if len(names) == 1 else self._without_one_predictor()
        is_apart = model.left_text in apart or (self.scale and model.is_transformed)
        panel = model.left_text if is_apart else None
        panel = panel if len(names) == 1 else f"{panel} against {'the fitted value' if names else 'the index'}"
        return Series(name, x, self._observed, curve=curve, fitted=self._fitted, panel=panel, key=key)


def _views(parts: Sequence[Part], straight: bool, original: bool) -> Iterator[_View]:
    """Fits of one response share a scale: with `straight` that of the first transformed one, else the original."""
    abscissa = cache(straight_abscissa)
    for part in parts:
        peers = [each for each in parts if each is part or (part.response and each.response == part.response)]
        if straight:
            names = part.model.predictors  # with several, only its own term gives it a curve
            peers = [each for each in peers if each.model.predictors == names] if len(names) == 1 else [part]
            lead = next((each for each in peers if each.model.is_transformed), peers[0])
            yield _View(part, lead, abscissa(lead))
        else:
            differ = len({each.model.left_text for each in peers}) > 1
            yield _View(part, None if original or differ else part, None)


def _fits_name(fit: Fit | Fits, place: int, fits: Sequence[Fit | Fits]) -> Text:
    """Its name, or else its equation if that tells it from the others, or else its place."""
    if fit.name:
        return fit.name if fit.name.isalpha() else name_of(fit.name)
    is_apt = len(fit.model.equation.texts) == 1 and [each.model.text for each in fits].count(fit.model.text) == 1
    return name_of(fit.model.text) if is_apt else str(place + 1)


def _parts_name(part: Part, start: Sequence[Text]) -> Text:
    names = list(start)
    for column, label in {**part.group, **part.levels}.items():
        names.append(label if isinstance(label, str) else [name_of(column), " = ", Number(float(label), None)])
    return [each for name in names for each in (", ", *inlines(name))][1:]


def of_fits(fits: Sequence[Fit | Fits], options: Options) -> list[list[Series]]:
    """The series of each."""
    if options.straight and options.original:
        raise SymerrError("a plot is either straight or original", hint="make two plots")
    parts = [(place, part) for place, fit in enumerate(fits) for part in parts_of(fit)]
    keys = [(place, *part.group.values(), *part.levels.values()) for place, part in parts]
    require_few_enough(len(set(keys)))
    apart = {part.model.left_text for _, part in parts if part.is_joint}
    views = _views([part for _, part in parts], options.straight, options.original)
    found: list[list[Series]] = [[] for _ in fits]
    for (place, part), key, view in zip(parts, keys, views):
        start = [_fits_name(fits[place], place, fits)] if len(fits) > 1 or len(key) == 1 else []
        found[place].append(view.series(_parts_name(part, start), key, apart))
    return found
