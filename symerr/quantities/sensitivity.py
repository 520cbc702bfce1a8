"""How each row of a result moves with its sources, held without any matrix of rows by rows.

A weight is a derivative times the source's u: a float, or a flat array with one entry for each row of the result.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from symerr.kernels.operations import Numbers
from symerr.quantities.sources import Source

_MOST_PATHS_OF_A_SCALAR = 8


@dataclass(frozen=True, eq=False)
class Path:
    """Which rows of an array source each row of a result depends on.

    Result row i depends on source row rows[i] or, given a `mix`, on the combination mix[rows[i], :] of them all.
    `rows` is None where rows[i] is i, and an int where it is the same for every i.
    """

    source: Source
    rows: Any = None
    mix: Any = None  # dense if it has one row, else a SciPy sparse array

    @property
    def route(self) -> tuple[Any, int]:
        return (self.rows if self.rows is None or isinstance(self.rows, int) else -1 - id(self.rows)), id(self.mix)

    def __hash__(self) -> int:
        return hash((self.source, self.route))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Path) and (self.source, self.route) == (other.source, other.route)

    @property
    def width(self) -> int:
        """How many rows `rows` can choose from."""
        return self.source.size if self.mix is None else self.mix.shape[0]

    def positions(self) -> Any:
        return np.arange(self.width) if self.rows is None else self.rows


@dataclass
class Sensitivity:
    shared: dict[Source, Numbers] = field(default_factory=dict)  # to scalar sources
    per_row: dict[Path, Numbers] = field(default_factory=dict)  # to array sources

    @staticmethod
    def of(source: Source) -> "Sensitivity":
        if source.is_exact:
            return Sensitivity()
        if type(source.value) is float:
            return Sensitivity({source: source.u})
        return Sensitivity({}, {Path(source): source.u if type(source.u) is float else source.u.ravel()})

    def sources(self) -> list[Source]:
        return list(dict.fromkeys([*self.shared, *(path.source for path in self.per_row)]))

    def only(self, sources: Iterable[Source]) -> "Sensitivity":
        chosen = dict.fromkeys(sources)
        shared = {source: self.shared[source] for source in chosen if source in self.shared}
        return Sensitivity(shared, {path: weight for path, weight in self.per_row.items() if path.source in chosen})

    def add(self, other: "Sensitivity", factor: Numbers) -> None:
        """Add `factor` times another, in place."""
        _accumulate(self.shared, other.shared, factor)
        _accumulate(self.per_row, other.per_row, factor)

    def mapped(self, change: Any) -> "Sensitivity":
        shared = {source: change(weight) for source, weight in self.shared.items()}
        return Sensitivity(shared, {path: change(weight) for path, weight in self.per_row.items()})

    def divided(self, scale: Numbers) -> "Sensitivity":
        """Each row divided by its scale; a row whose scale is zero has no weights to divide."""
        safe = np.where(scale == 0, 1.0, scale)
        return self.mapped(lambda weight: weight / safe)

    def take(self, rows: Any) -> "Sensitivity":
        """The sensitivity of these rows, or with an int of that one."""
        single = isinstance(rows, int)

        def pick(column: Numbers, kind: type) -> Numbers:
            return column if not np.ndim(column) else kind(column[rows]) if single else column[rows]

        taken = Sensitivity({source: pick(weight, float) for source, weight in self.shared.items()})
        for path, weight in self.per_row.items():
            moved = Path(path.source, rows if path.rows is None else pick(path.rows, int), path.mix)
            taken.per_row[moved] = taken.per_row.get(moved, 0.0) + pick(weight, float)
        return taken

    def broadcast(self, shape: tuple[int, ...], to: tuple[int, ...]) -> "Sensitivity":
        if shape == to or not shape:
            return self
        return self.take(np.broadcast_to(np.arange(np.prod(shape)).reshape(shape), to).ravel())

    def reduced(self, size: int, weights: Numbers, groups: Numbers | None, count: int) -> "Sensitivity":
        """The sensitivity of weighted sums over the `size` rows: one sum, or one for each of `count` groups."""

        def weighted(weight: Numbers) -> Numbers:
            product = weight * weights
            return np.broadcast_to(np.where(weights == 0, 0.0, product) if np.ndim(weights) else product, size)

        def summed(weight: Numbers) -> Numbers:
            return float(weighted(weight).sum()) if groups is None else np.bincount(groups, weighted(weight), count)

        result = Sensitivity({source: summed(weight) for source, weight in self.shared.items()})
        for path, weight in self.per_row.items():
            if isinstance(path.rows, int):
                result.per_row[path] = summed(weight)
            else:
                result._add_mix(path.source, _mixed(path, weighted(weight), groups, count), groups is None)
        return result.compacted() if groups is None else result

    def _add_mix(self, source: Source, mix: Any, scalar: bool) -> None:
        if scale := float(abs(mix).max()):
            self.per_row[Path(source, 0 if scalar else None, mix / scale)] = scale

    def compacted(self) -> "Sensitivity":
        """For a scalar: the paths to each source merged, so that what cancels does so before it is squared."""
        paths: dict[Source, list[Path]] = {}
        for path in self.per_row:
            paths.setdefault(path.source, []).append(path)
        result = Sensitivity(self.shared)
        for source, found in paths.items():
            mixed = any(path.mix is not None for path in found)
            if len(found) > (1 if mixed else _MOST_PATHS_OF_A_SCALAR):
                result._add_mix(source, self.spread_over(source, found)[None, :], scalar=True)
            else:
                result.per_row.update({path: self.per_row[path] for path in found})
        return result

    def spread_over(self, source: Source, paths: Iterable[Path] | None = None) -> Numbers:
        """For a scalar: its weight on each row of an array source."""
        weights = np.zeros(source.size)
        for path in paths or [path for path in self.per_row if path.source == source]:
            if path.mix is None:
                weights[path.rows] += self.per_row[path]
            else:
                weights += self.per_row[path] * dense(path.mix[[path.rows]])[0]
        return weights


def _accumulate(mine: dict, theirs: dict, factor: Numbers) -> None:
    for key, weight in theirs.items():
        mine[key] = mine[key] + factor * weight if key in mine else factor * weight


def dense(matrix: Any) -> Numbers:
    return matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)


def _mixed(path: Path, weights: Numbers, groups: Numbers | None, count: int) -> Any:
    if groups is None:
        matrix = (weights if path.rows is None else np.bincount(path.rows, weights, path.width))[None, :]
    else:
        from scipy.sparse import csr_array

        matrix = csr_array((weights, (groups, path.positions())), shape=(count, path.width))
    return matrix if path.mix is None else matrix @ path.mix
