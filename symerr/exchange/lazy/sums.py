"""Sums and means of lazy rows, as a primitive of the inputs of their program.

A single number is an argument as it is. A column's argument is a source of one row, which stands for all of them.
"""

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from symerr.arrays import Array, Numbers, Shape
from symerr.errors import SymerrError, SymerrWarning, counted
from symerr.exchange.lazy.rows import Rows, lengths
from symerr.exchange.lazy.shares import ByColumn, Share, Weights
from symerr.exchange.lazy.trials import places_of, summed_trials
from symerr.exchange.with_dask import Arrays, Blocks
from symerr.first_order.chain_rule import first_order
from symerr.graph.maps import Dense
from symerr.graph.node import Node
from symerr.graph.primitive import Expansion, Primitive
from symerr.graph.sources import Source, new_key
from symerr.quantities.grouping import groups_of
from symerr.quantities.quantity import Quantity
from symerr.sampling.draws import Chance
from symerr.units.unit import Unit


@dataclass
class Slopes:
    """Some sums to first order, about these values of their arguments. The bounds hold out to these radii."""

    numbers: list[float]
    radii: Sequence[float | None]
    slopes: Array  # (arguments, sums)
    shares: dict[int, Share]  # of each uncertain column, by position
    remainder: Array
    scatter: Array

    def expansion(self) -> Expansion:
        steps = [
            ByColumn(self.shares[position], row) if position in self.shares else Dense(row[:, None])
            for position, row in enumerate(self.slopes)
        ]
        return Expansion(steps, self.remainder, self.scatter)

    def covers(self, radii: Sequence[float | None]) -> bool:
        pairs = [(new, old) for new, old in zip(radii, self.radii) if new is not None]
        return all([old is not None and not new > old * (1 + 1e-9) for new, old in pairs])


def single(numbers: Sequence[Numbers]) -> list[float]:
    return [np.asarray(number).item() for number in numbers]


def single_radii(radii: Sequence[Numbers | None]) -> list[float | None]:
    return [None if radius is None else np.asarray(radius).item() for radius in radii]


def radii_of(args: Sequence[Node]) -> list[float | None]:
    return single_radii([found.u + found.scatter if found.jacobian else None for found in map(first_order, args)])


class _Totals(NamedTuple):
    """Of one partition, for each label that it has."""

    size: int
    labels: NDArray[np.generic]
    added: Array  # the count, the value, the remainder, and the slope by each input
    in_quadrature: Array  # the remainder, and the slope by each input
    is_nonzero: list[bool]  # for each input


def _totals(rows: Rows, numbers: Sequence[float], radii: Sequence[float | None], blocks: Blocks) -> _Totals:
    values, slopes, remainder = rows.expanded(blocks, numbers, radii)
    groups, is_present = rows.groups(blocks, values.size), ~np.isnan(values)
    firsts = np.unique(groups, return_index=True)[1]
    labels = groups[firsts] if rows.label_key is None else np.ravel(blocks[rows.label_key, "labels"])[firsts]
    terms = is_present, np.where(is_present, values, 0.0), remainder, *slopes
    added = np.array([np.bincount(groups, term, firsts.size) for term in terms], dtype=float)
    apart = np.array([lengths(term, groups, firsts.size) for term in terms[2:]])
    return _Totals(values.size, labels, added, apart, [bool(np.any(each)) for each in rows.inputs(blocks, numbers)])


class LazySum(Primitive):
    def __init__(self, of: str, rows: Rows, arrays: Arrays, unit: Unit, args: Sequence[Quantity]) -> None:
        """It makes one pass, for the value and the slopes."""
        self.of, self.rows, self.arrays, self.unit, self.name = of, rows, arrays, unit, None
        self.sources = {at: column for at, column in enumerate(rows.columns) if column and not column.is_exact}
        self.draws_rows = bool(self.sources)
        self._stated_us = [np.ravel(arg.u).item() if column else 1.0 for arg, column in zip(args, rows.columns)]
        self._chance: Chance | None = None
        self._drawn: dict[int, int] = {}
        self.values, self.found = self._passed(single([arg.value for arg in args]), radii_of(args))

    @np.errstate(all="ignore")
    def _passed(self, numbers: list[float], radii: list[float | None]) -> tuple[Array, Slopes]:
        multiples = [None if radius is None else radius / u for radius, u in zip(radii, self._stated_us)]
        parts = self.arrays.computed(partial(_totals, replace(self.rows, labels=None), numbers, multiples))
        labels = np.concatenate([part.labels for part in parts if part.size] or [np.empty(0)])
        groups, count = groups_of(labels)
        added = np.array([np.bincount(groups, row, count) for row in np.hstack([part.added for part in parts])])
        apart = np.array([lengths(row, groups, count) for row in np.hstack([part.in_quadrature for part in parts])])
        if self.rows.label_key is not None:
            self.rows = replace(self.rows, labels=labels[np.unique(groups, return_index=True)[1]])
        self.size, self.present = sum([part.size for part in parts]), int(added[0].sum())
        self.is_nonzero = np.any([part.is_nonzero for part in parts], axis=0)
        self.work = self.size * (1 + len(self.sources))
        divisors = np.maximum(added[0], 1) if self.of == "mean" else 1.0
        slopes, shares = added[3:], {}
        for position in self.sources:
            weights = Weights(self.rows, numbers, multiples, position, apart[1 + position])
            shares[position] = Share(new_key(), count, weights, self.arrays)
            slopes[position] = weights.lengths / self._stated_us[position]
        are_rows_apart = all([radius is None or position in shares for position, radius in enumerate(radii)])
        remainder, scatter = added[2] / divisors, (apart[0] if are_rows_apart else added[2]) / divisors
        values = added[1] / (added[0] if self.of == "mean" else 1.0)
        return values, Slopes(numbers, radii, slopes / divisors, shares, remainder, scatter)

    def node(self, args: Sequence[Quantity]) -> Quantity:
        return Quantity.made(self.values.item() if self.rows.label_key is None else self.values, self, tuple(args))

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        return self.rows.operation.is_linear_in(varying)

    def slopes_at(self, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Slopes:
        numbers, asked = single(args), single_radii(radii)
        if self.is_linear_in(tuple([radius is not None for radius in asked])):  # then a radius is only a scale
            asked = [None if new is None else new if old is None else old for new, old in zip(asked, self.found.radii)]
        is_known = numbers == self.found.numbers and self.found.covers(asked)
        return self.found if is_known else self._passed(numbers, asked)[1]

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        return self.slopes_at(args, radii).expansion()

    def drawing(self, chance: Chance, numbers: Mapping[Source, int]) -> Self:
        if not all([source in numbers for source in self.sources.values()]):
            raise SymerrError("the rows of a Dask column cannot be sampled once their uncertainties are restated")
        drawn = copy.copy(self)
        drawn._chance, drawn._drawn = chance, {position: numbers[source] for position, source in self.sources.items()}
        return drawn

    @np.errstate(all="ignore")
    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        flat = [np.ravel(arg) for arg in args]
        chance = self._chance or Chance(0, 0, max([arg.size for arg in flat]))
        keys = [int(self.sources[position]) for position in self._drawn]
        arrays = self.arrays.joined({(key, "places"): places_of(self.arrays[key, "value"]) for key in keys})
        parts = arrays.computed(partial(summed_trials, self.rows, flat, single(centres), self._drawn, chance))
        counts, totals, changes = np.split(reduce(np.add, parts), [1, 2], axis=1)
        found = (totals + changes) / (counts if self.of == "mean" else 1.0)
        return found[0] if self.rows.label_key is None else found

    def saved(self) -> dict[str, object]:
        raise SymerrError("a sum of Dask rows is saved only without them")

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        raise ValueError("a sum of Dask rows is saved only without them")


def summed(of: str, rows: Rows, arrays: Arrays, leaves: Sequence[Quantity], template: Quantity) -> Quantity:
    """`of` is "sum" or "mean"."""
    args = [_standing_for(column) if column else leaf for leaf, column in zip(leaves, rows.columns)]
    origin = LazySum(of, rows, arrays, template.origin.unit, args)
    if not origin.present:
        raise SymerrError(f"{template.name or 'the column'} has no values to take the {of} of")
    if missing := origin.size - origin.present:
        warnings.warn(f"the {of} leaves out {counted(missing, 'row')} with no value", SymerrWarning, stacklevel=4)
    if np.isinf(origin.values).any():
        raise SymerrError(f"the {of} is too large: sizes up to 1.8e308 can be held")
    pairs = zip(leaves, rows.columns, origin.is_nonzero)
    args = [_standing_for(column, float(is_nonzero)) if column else leaf for leaf, column, is_nonzero in pairs]
    origin.found.numbers = single([arg.value for arg in args])
    return origin.node(args)


def _standing_for(column: Source, value: float = 1.0) -> Quantity:
    """Its value says only whether the column is all zeros, as an error that is just added is."""
    u = column.u if isinstance(column.u, float) else np.ones(1)
    return Quantity.of(column.replaced(value=np.full(1, value), u=u))
