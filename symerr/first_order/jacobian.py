"""How each row of a result moves with its sources, to first order. A weight is a derivative times the source's u."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.first_order.blocks import Block
from symerr.first_order.matrices import SMALL
from symerr.first_order.terms import Stencil
from symerr.graph.maps import LinearMap, Placement, Product, Selection, at
from symerr.graph.sources import Source


class Jacobian:
    """A scalar source, which all rows share, has one weight for them all or one for each. An array source has a block.

    A result of one row has only floats as weights.
    """

    __slots__ = ("per_row", "rows", "shared")

    def __init__(
        self, rows: int, shared: dict[Source, Numbers] | None = None, per_row: dict[Source, Block] | None = None
    ) -> None:
        self.rows, self.shared, self.per_row = rows, shared or {}, per_row or {}

    @staticmethod
    def of(source: Source) -> "Jacobian":
        value, u = source.value, source.u
        if isinstance(value, float):
            return Jacobian(1, {source: u} if u else None)
        if isinstance(u, float):
            return Jacobian(value.size, None, {source: Block.diagonal(u, value.size)} if u else None)
        return Jacobian(value.size, None, {source: Block.diagonal(u.ravel(), value.size)})

    @staticmethod
    def total(rows: int, parts: Sequence[tuple[LinearMap, "Jacobian"]]) -> "Jacobian":
        """The chain rule: the sum of each map times its Jacobian."""
        if rows > SMALL:
            parts = _as_stencils(parts)
        if len(parts) == 1 and not isinstance(parts[0][0], Placement):
            return parts[0][1].mapped(parts[0][0])
        shared: dict[Source, Numbers] = {}
        placed: dict[Source, Array] = {}
        pieces: dict[Source, list[tuple[int, Block]]] = {}
        for step, part in parts:
            start = step.start if isinstance(step, Placement) else 0
            part = part if isinstance(step, Placement) else part.mapped(step)
            for source, block in part.per_row.items():
                pieces.setdefault(source, []).append((start, block))
            for source, weight in part.shared.items():
                if part.rows == rows:
                    shared[source] = shared[source] + weight if source in shared else weight
                elif source in placed:
                    placed[source][start : start + part.rows] += weight
                else:
                    placed[source] = np.zeros(rows)
                    placed[source][start : start + part.rows] = weight
        for source, weights in placed.items():
            shared[source] = shared.get(source, 0.0) + (weights if rows != 1 else weights.item())
        return Jacobian(rows, shared, {source: Block.total(found, rows) for source, found in pieces.items()})

    @staticmethod
    def stacked(parts: Sequence["Jacobian"]) -> "Jacobian":
        """The rows of one after those of another."""
        rows, start, placed = sum([part.rows for part in parts]), 0, []
        for part in parts:
            placed.append((Placement((rows, part.rows), start), part))
            start += part.rows
        return Jacobian.total(rows, placed)

    def __bool__(self) -> bool:
        return bool(self.shared or self.per_row)

    def sources(self) -> list[Source]:
        return [*self.shared, *self.per_row]

    def only(self, sources: Iterable[Source]) -> "Jacobian":
        part = Jacobian(self.rows)
        for source in sources:
            if source in self.shared:
                part.shared[source] = self.shared[source]
            elif source in self.per_row:
                part.per_row[source] = self.per_row[source]
        return part

    def without(self, sources: Iterable[Source]) -> "Jacobian":
        dropped = set(sources)
        return self.only([source for source in self.sources() if source not in dropped])

    def mapped(self, step: LinearMap) -> "Jacobian":
        """step·self"""
        if isinstance(step, Product):
            return self.mapped(step.inner).mapped(step.outer)
        rows, shared = step.shape[0], self.shared
        if isinstance(step, Selection):
            shared = {source: step.weights * at(weight, step.picks) for source, weight in shared.items()}
        elif shared:
            shared = dict(zip(shared, step.dot(self.shared_matrix()).T))
        if rows == 1:
            shared = {source: each if isinstance(each, float) else each.item() for source, each in shared.items()}
        return Jacobian(rows, shared, {source: block.mapped(step) for source, block in self.per_row.items()})

    def shared_matrix(self) -> Array:
        """The weights of the scalar sources, with a column for each."""
        return as_columns(self.shared.values(), self.rows)

    def scaled(self, factors: Numbers) -> "Jacobian":
        if isinstance(factors, float) and not self.per_row:
            return Jacobian(self.rows, {source: factors * weight for source, weight in self.shared.items()})
        return self.mapped(Selection((self.rows, self.rows), factors))

    def divided(self, scales: Numbers) -> "Jacobian":
        """Each row divided by its scale; a row whose scale is zero has no weights to divide."""
        if scales > 1e-300 if isinstance(scales, float) else scales.min(initial=1.0) > 1e-300:
            return self.scaled(1 / scales)
        root = np.sqrt(np.where(scales == 0, 1.0, scales))[()]  # the reciprocal of a tiny scale would overflow
        return self.scaled(1 / root).scaled(1 / root)

    def take(self, rows: Index | int) -> "Jacobian":
        picks = np.array([rows]) if isinstance(rows, int) else rows
        return self.mapped(Selection((picks.size, self.rows), 1.0, picks))


def as_columns(weights: Collection[Numbers], rows: int) -> Array:
    matrix = np.empty((len(weights), rows))
    for row, weight in zip(matrix, weights):
        row[:] = weight
    return matrix.T


def _as_stencils(parts: Sequence[tuple[LinearMap, Jacobian]]) -> list[tuple[LinearMap, Jacobian]]:
    """Selections from one column are added up before they are applied, which spares a copy of it for each."""
    alike: dict[object, tuple[list[Any], Jacobian]] = {}
    for position, (step, part) in enumerate(parts):
        key = part if isinstance(step, Selection) and part.per_row else position
        alike.setdefault(key, ([], part))[0].append(step)
    return [(Stencil(steps) if steps[1:] else steps[0], part) for steps, part in alike.values()]
