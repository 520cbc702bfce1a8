"""The storage of a pandas column. pandas writes in its arrays, and a quantity never changes.

So each cell only points at a row of some quantity. Moving cells about is plain NumPy, and builds no graph.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.graph.sources import new_source
from symerr.inputs.given import as_quantity
from symerr.inputs.interpreter import adorned
from symerr.primitives.linear import Gather
from symerr.quantities.labels import labels_of
from symerr.quantities.numpy_functions.operands import fits_any_unit
from symerr.quantities.operations import at_rows, in_unit, joined, restated, take
from symerr.quantities.quantity import Quantity
from symerr.sampling.uncertainty import uncertainty
from symerr.units.unit import PLAIN, Unit

Cells: TypeAlias = NDArray[np.void]

_CELL = np.dtype([("part", object), ("row", np.intp), ("value", float)])


@dataclass(eq=False)
class Part:
    """A quantity that cells point into. A row is the same object each time, since scalars compare by identity."""

    quantity: Quantity
    scalars: dict[int, Quantity] = field(default_factory=dict)

    def scalar(self, row: int) -> Quantity:
        if row not in self.scalars:
            if len(self.scalars) == 1:  # more will follow, and their u is found far more quickly all at once
                uncertainty(self.quantity)
            self.scalars[row] = take(self.quantity, row) if self.quantity.shape else self.quantity
        return self.scalars[row]

    def __reduce__(self) -> tuple[object, ...]:
        return Part, (self.quantity,)


def missing_cells(count: int) -> Cells:
    cells = np.zeros(count, _CELL)
    cells["part"], cells["value"] = None, math.nan
    return cells


def cells_of(quantity: Quantity) -> Cells:
    """Without its labels, since the series has an index of its own."""
    cells = np.zeros(quantity.size, _CELL)
    cells["row"], cells["value"] = np.arange(quantity.size), np.ravel(quantity.value)
    cells["part"] = Part(take(quantity, np.arange(quantity.size)) if labels_of(quantity) else quantity)
    return cells


def in_column_unit(quantity: Quantity, unit: Unit) -> Quantity:
    """A plain 0 fits any unit that counts from zero, as in fillna(0)."""
    own = unit_of(quantity)
    if (own.offset or unit.offset) and own.difference != unit.difference:
        raise SymerrError("a column holds either temperatures or differences of them")
    return restated(quantity, unit) if not unit.offset and fits_any_unit(quantity) else in_unit(quantity, unit)


def cells_of_scalars(scalars: Iterable[object], unit: Unit | None, assumed: Unit = PLAIN) -> tuple[Cells, Unit]:
    """In this unit, or in that of the first. Numbers and text that state no unit are in the `assumed` one."""
    given = [None if _is_missing(each) else _scalar(each, assumed) for each in scalars]
    if unit is None:
        unit = next((unit_of(each) for each in given if each is not None), PLAIN)
    cells, parts = missing_cells(len(given)), dict[Quantity, Part]()
    for at, scalar in enumerate(given):
        if scalar is not None:
            scalar = in_column_unit(scalar, unit)
            whole, row = scalar, 0
            if isinstance(scalar.origin, Gather) and not labels_of(scalar.arguments[0]):  # rows go back to their column
                whole, row = scalar.arguments[0], int(scalar.origin.rows)
            part = parts.setdefault(whole, Part(whole))
            part.scalars.setdefault(row, scalar)
            cells[at] = part, row, scalar.value
    return cells, unit


def _is_missing(cell: object) -> bool:
    return not isinstance(cell, Quantity) and pd.isna(cell) is True


def _scalar(cell: object, assumed: Unit) -> Quantity:
    found = as_quantity(cell)
    if not isinstance(found, Quantity) or found.shape:
        raise SymerrError("each cell of a column must be a single real number")
    return found if isinstance(cell, Quantity) else with_unit(found, assumed)


def with_unit(quantity: Quantity, assumed: Unit) -> Quantity:
    return quantity if unit_of(quantity) or not assumed else adorned(quantity, None, assumed)


def quantity_of(cells: Cells, unit: Unit) -> Quantity:
    """One column, with all its correlations."""
    codes, parts = pd.factorize(cells["part"])
    if len(parts) == 1 and codes.min() == 0:
        only: Quantity = parts[0].quantity
        return at_rows(only, cells["row"].copy())
    order = np.argsort(codes, kind="stable")
    gaps, *rows = np.split(cells["row"][order], np.searchsorted(codes[order], np.arange(len(parts))))
    pieces: list[Quantity] = [
        at_rows(part.quantity, own) if part.quantity.shape else part.quantity for part, own in zip(parts, rows)
    ]
    # A scalar is joined once however many cells it fills, and so is the one missing row.
    places = [np.arange(own.size) * bool(piece.shape) for piece, own in zip(pieces, rows)]
    if gaps.size or not pieces:
        pieces.insert(0, Quantity.of(new_source(np.full(1, math.nan), 0.0, unit=unit)))
        places.insert(0, np.zeros(gaps.size, dtype=np.intp))
    starts = np.cumsum([0, *(piece.size for piece in pieces)])
    positions = np.empty(len(cells), dtype=np.intp)
    positions[order] = np.concatenate([start + own for start, own in zip(starts, places)])
    return at_rows(joined(pieces), positions)
