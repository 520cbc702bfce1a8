"""Orthonormal combinations of a lazy column's errors, such as a fit has, or a table makes of its constants."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Self

import numpy as np

from symerr.algebra.program import single_step
from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.exchange.lazy.detached import DetachedSum
from symerr.exchange.lazy.rows import Rows
from symerr.exchange.lazy.shares import LazyBlock, Share, Weights
from symerr.exchange.lazy.sums import Slopes
from symerr.exchange.with_dask import Arrays
from symerr.first_order.blocks import Block
from symerr.first_order.matrices import Written
from symerr.first_order.terms import Term
from symerr.graph.maps import Selection
from symerr.graph.sources import Source, key_for
from symerr.quantities.quantity import Quantity
from symerr.sampling.draws import Chance, Draws
from symerr.units.unit import Unit

if TYPE_CHECKING:
    from dask.dataframe import Series as DaskSeries

_NEARLY_STRAIGHT = 0.1  # of a standard error
_ROUNDING = 1e-7  # a shorter direction, once at unit length, would have rounding errors as long as itself


@dataclass(eq=False)
class Combination(DetachedSum):
    """Of normal errors, along an orthonormal basis. So a trial needs one draw for each direction, and no rows."""

    errors: Source | None = None  # None once it has been saved
    _draws: Array | None = None

    @property
    def draws_rows(self) -> bool:  # type: ignore[override]
        return self.errors is not None

    def drawing(self, chance: Chance, numbers: Mapping[Source, int]) -> Self:
        assert self.errors
        spread = self.errors.replaced(value=np.zeros(len(self.found.slopes)), u=np.ones(len(self.found.slopes)))
        if len(numbers) > 1 or self.found.remainder.item() > _NEARLY_STRAIGHT * np.linalg.norm(self.found.slopes):
            cause = "beside another of the same rows" if len(numbers) > 1 else "where its curvature counts"
            raise SymerrError(f"a fit of a Dask frame cannot be sampled {cause}", hint="fit the rows in memory")
        draws = Draws({spread: None}).drawn(chance.generator(numbers[self.errors]), chance.trials, chance.manner)
        return replace(self, _draws=draws)

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        if self._draws is None:
            return super().replay(args, centres)
        return self.value + self.found.slopes[:, 0] @ self._draws


def combinations(
    errors: Source,
    basis: Sequence[DaskSeries],
    key: int,
    values: Array,
    factor: Array,
    labels: Sequence[tuple[Unit, str]],
    bends: Array,
) -> list[Quantity]:
    """values + factor·basis·errors, each with its unit and name. `key` names the basis, of orthonormal series.

    `bends` bound what that leaves out.
    """
    count, shares = len(basis), {}
    for position, series in enumerate(basis):
        own = key_for(key, position)
        rows = Rows(single_step("mul", 2), [errors.replaced(own, u=1.0), errors.replaced(own, u=0.0)])
        weights = Weights(rows, [1.0, 1.0], [1.0, None], 0, np.ones(1))
        factors: dict[tuple[int, ...], Written] = {(key,): np.eye(count)[position : position + 1]}
        shares[position] = Share(own, 1, weights, Arrays({(own, "value"): series}), factors)
    args, none, made = (Quantity.of(errors),) * count, np.zeros(1), []
    for value, slopes, (unit, name), bend in zip(values.tolist(), factor, labels, bends[:, None]):
        found = Slopes([0.0] * count, [math.inf] * count, slopes[:, None], shares, bend, none)
        made.append(Quantity.made(value, Combination(value, found, not bend, unit, name, errors), args))
    return made


def directions(block: LazyBlock) -> Iterator[tuple[int, LazyBlock]]:
    """Each sum that a block of one row rests on, at unit length, with a key."""
    for share, part in block.parts.items():
        for group in np.flatnonzero(part.written()).tolist() if share.count > 1 else [0]:
            picked = Block([Term(Selection((1, share.count), 1.0, np.array([group])))])
            yield key_for(share.key, group), LazyBlock({share: picked})


def along(block: Block, direction: LazyBlock) -> Array:
    """The product of each row with one. That is written out first, since its terms may be large and cancel."""
    one, rows = direction.beside(block)
    return rows.dot(one.written().T)[:, 0]


def orthonormal_rest(direction: LazyBlock, known: Sequence[LazyBlock]) -> LazyBlock | None:
    """What is left of a direction without these, unless that is only rounding."""
    for each in [*known, *known]:  # the second round takes off the rounding of the first
        taken = each.mapped(Selection((1, 1), -along(direction, each).item()))
        direction = LazyBlock.merged([(0, direction), (0, taken)], 1)
    size = math.sqrt(direction.variances().item())
    return direction.mapped(Selection((1, 1), 1 / size)) if size > _ROUNDING else None


def deviation(source: Source, direction: LazyBlock, unit: Unit) -> Quantity:
    """Zero, with this Jacobian by a lazy column."""
    column, u, terms = Quantity.of(source), np.ravel(source.u).item(), []
    for share, part in direction.parts.items():
        none = np.zeros(share.count)
        found = Slopes([np.ravel(source.value).item()], [math.inf], part.written() / u, {0: share}, none, none)
        terms.append(Quantity.made(none, DetachedSum(none, found, True, unit), (column,)).sum())
    return reduce(operator.add, terms)
