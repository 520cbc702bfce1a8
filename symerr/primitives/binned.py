"""Weights summed in bins, into which each trial sorts the samples again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from symerr.arrays import Array, Index, Numbers, Shape
from symerr.graph.maps import Sums, totals_by
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.primitives.selecting import RADII_APART
from symerr.units.unit import Unit


@dataclass(eq=False)
class Binned(Primitive):
    """Its arguments are a column of samples for each axis, and then the weights. The last bin holds its upper edge."""

    kind = "binned"

    edges: list[Array]
    unit: Unit
    name: str | None = None

    @property
    def shape(self) -> Shape:
        return tuple([own.size - 1 for own in self.edges])

    def _bins(self, samples: Sequence[Numbers]) -> Index:
        """The flat position of each sample's bin, or -1 if it has none."""
        bins, is_inside = np.zeros((), dtype=np.intp), np.ones((), dtype=bool)
        for own, column in zip(self.edges, samples):
            bins = bins * (own.size - 1) + np.searchsorted(own[1:-1], column, side="right")
            is_inside = is_inside & (column >= own[0]) & (column <= own[-1])
        return np.where(is_inside, bins, -1)

    def sums(self, samples: Sequence[Numbers]) -> Sums:
        bins = self._bins(samples).ravel()
        return Sums((math.prod(self.shape), bins.size), (bins >= 0).astype(float), np.maximum(bins, 0))

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        bins, weights = np.broadcast_arrays(self._bins(args[:-1]), args[-1])
        trials, is_inside = bins.shape[-1], bins >= 0
        cells = (bins * trials + np.arange(trials))[is_inside]
        return totals_by(cells, weights[is_inside], math.prod(self.shape) * trials).reshape(*self.shape, trials)

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        """There is no bound once a sample may change its bin."""
        sums, may_change = self.sums(args[:-1]), False
        for own, column, radius in zip(self.edges, args, radii):
            if radius is not None:
                low, high = (np.searchsorted(own, column + side * RADII_APART * radius) for side in (-1, 1))
                may_change |= bool(np.any(low != high))
        flat = Sums(sums.shape, 0.0, sums.groups)
        return Expansion([*[flat] * len(self.edges), sums], math.nan if may_change else 0.0)

    def saved(self) -> dict[str, Any]:
        return {"edges": np.concatenate(self.edges)}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        edges, ends = np.ravel(saved["edges"]), np.cumsum(np.add(shape, 1))
        require(len(shapes) == len(shape) + 1 and len(set(shapes)) == len(shapes[0]) == 1, "sizes differ")
        require(edges.size == ends[-1], "the edges do not match the bins")
        return cls(np.split(edges, ends[:-1]), saved["unit"], saved["name"])
