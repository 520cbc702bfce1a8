"""Fits as series, on the scale that they were fitted on, on their straight-line axes or on the original ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.document.math import Accent, Symbol
from symerr.document.model import Text, Words, inlines
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import effective_dof
from symerr.graph.node import unit_of
from symerr.inputs.constructors import measured
from symerr.quantities.operations import apply, in_unit
from symerr.quantities.quantity import Quantity
from symerr.reports.plots.fit_parts import Part, Values, parts_of
from symerr.reports.plots.labels import name_of
from symerr.reports.plots.options import Options
from symerr.reports.plots.series import Band, Column, Curve, Series, index_of
from symerr.reports.plots.straight import Abscissa, straight_abscissa
from symerr.sampling.distributions import coverage_factor

_NUDGE = 1e-4  # of the way to a band's edge, which shows on which side the edge must end up


def _left_name(part: Part) -> Text:
    return name_of(part.model.equation.left_text)


def _first_order_u(quantity: Quantity) -> Array:
    """A picture needs no more, and a second look at each row would be dear."""
    return np.broadcast_to(first_order(quantity).u, quantity.shape)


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

    @cached_property
    def _predictors(self) -> dict[str, Quantity]:
        return _predictors(self.part)

    @property
    def _is_as_fitted(self) -> bool:
        if self.scale is None:
            return not self.part.model.is_transformed
        return self.scale.model.equation.left_text == self.part.model.equation.left_text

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

    @cached_property
    def _observed(self) -> Column:
        part = self.part
        if self._is_as_fitted:
            return Column(_left_name(part), part.model.left.unit, part.left, part.left_u)
        if part.response is None:
            raise SymerrError(f"the left side of {part.model.equation.text} cannot be solved for one column")
        shown = self._on_scale(part.given[part.response], self._predictors)
        name = _left_name(self.scale) if self.scale else name_of(part.response)
        return Column(name, unit_of(shown), np.asarray(shown.value), _first_order_u(shown))

    def _fitted(self) -> tuple[Array, Numbers]:
        return self._mean(self._predictors, self.part.left.size), (
            self.part.row_u if self._is_as_fitted else self._observed.u
        )

    def _bands(self, at: Values, p: float) -> list[Band]:
        """By first order and Student's t, which is how a fit's own table of parameters is made."""
        mean = self.part.mean(at)
        middle, u = np.asarray(mean.value), _first_order_u(mean)
        k = coverage_factor(p, np.broadcast_to(effective_dof(first_order(mean).jacobian, u), u.shape))
        reaches = [k * u, *([k * np.hypot(u, self.part.scatter)] if self.part.scatter else [])]
        bands = [(middle - reach, middle + reach) for reach in reaches]
        if self._is_as_fitted:
            return bands
        return [_carried(band, middle, lambda left: self._heights(left, at)) for band in bands]

    def _along(self, name: str) -> tuple[Column, Curve]:
        column = self._predictors[name]
        abscissa = self.abscissa or Abscissa(name_of(name), lambda at: at[name])

        def at(grid: Array) -> Values:
            return dict.fromkeys(self._predictors, measured(grid, unit=column.unit))

        def path(grid: Array) -> tuple[Array, Array]:
            return np.asarray(abscissa.of(given := at(grid)).value), self._mean(given, grid.size)

        return self._across(abscissa), Curve(np.asarray(column.value), path, lambda grid, p: self._bands(at(grid), p))

    def _across(self, abscissa: Abscissa) -> Column:
        x = abscissa.of(self._predictors)
        return Column(abscissa.name, unit_of(x), np.asarray(x.value), _first_order_u(x))

    def _without_one_predictor(self) -> tuple[Column, Curve]:
        """Against the term in which it is straight, or else against the fitted value; a constant, against the index."""
        y, (fitted, _) = self._observed, self._fitted()
        if self.abscissa:
            x = self._across(self.abscissa)
        elif self._predictors:
            hat = Accent(y.name if isinstance(y.name, Symbol) else Symbol("y"), "hat")
            x = Column(Words(["fitted ", *inlines(y.name)], hat), y.unit, fitted)
        else:
            x = index_of(fitted.size)
        ends = [x.value.argmin(), x.value.argmax()]
        return x, Curve(x.value, lambda grid: (grid, np.interp(grid, x.value[ends], fitted[ends])))

    def series(self, name: Text) -> Series:
        is_one = len(set(self._predictors.values())) == 1
        x, curve = self._along(next(iter(self._predictors))) if is_one else self._without_one_predictor()
        is_transformed = self.scale is not None and self.scale.model.is_transformed
        panel = self.scale.model.equation.left_text if self.scale and is_transformed else self.part.equation
        return Series(name, x, self._observed, curve=curve, fitted=self._fitted, panel=panel)


def _predictors(part: Part) -> dict[str, Quantity]:
    """By name. Those that are the same rows, as a slice that is written twice, are one object."""
    found: dict[str, Quantity] = {}
    for name in part.model.predictors:
        own = part.given[name]
        twins = (each for each in found.values() if each.unit == own.unit and np.array_equal(each.value, own.value))
        found[name] = next(twins, own)
    return found


def _views(parts: Sequence[Part], straight: bool, original: bool) -> list[_View]:
    """Fits of one response share a scale: with `straight` that of the first transformed one, else the original."""
    views = []
    for part in parts:
        peers = [each for each in parts if each is part or (part.response and each.response == part.response)]
        lead = next((each for each in peers if each.model.is_transformed), peers[0])
        if straight:
            lead = lead if lead.model.predictors == part.model.predictors else part
            views.append(_View(part, lead, straight_abscissa(lead, _predictors(lead))))
        else:
            differ = len({each.model.equation.left_text for each in peers}) > 1
            views.append(_View(part, None if original or differ else part, None))
    return views


def _names(fits: Sequence[Any], parts: Sequence[Sequence[Part]]) -> list[Text]:
    """A fit goes by its name, or else by its equation, or else by its place."""
    equations = [each[0].model.equation.text for each in parts]
    names: list[Text] = []
    for place, (fit, own, equation) in enumerate(zip(fits, parts, equations), 1):
        text = fit.name or (equation if equations.count(equation) == 1 else str(place))
        whole = text if text.isalpha() else name_of(text)
        start = [*inlines(whole), ", "] * (len(fits) > 1)
        names += [[*start, part.label] if part.label else whole for part in own]
    return names


def of_fits(fits: Sequence[Any], options: Options) -> list[list[Series]]:
    """The series of each."""
    if options.straight and options.original:
        raise SymerrError("a plot is either straight or original", hint="make two plots")
    parts = list(map(parts_of, fits))
    views = _views([part for own in parts for part in own], options.straight, options.original)
    series = iter([view.series(name) for view, name in zip(views, _names(fits, parts))])
    return [[next(series) for _ in own] for own in parts]
