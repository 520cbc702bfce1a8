"""How each row of a result moves with its sources, held without any matrix of rows by rows.

A weight is a derivative times the source's u: a float, or a flat array with one entry for each row of the result.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from symerr.graph.sources import Source
from symerr.kernels.operations import Numbers

MOST_PATHS = 8  # to one source; any more are merged into a mix


class Path:
    """Which rows of an array source each row of a result depends on.

    Result row i depends on source row rows[i] or, given a `mix`, on the combination mix[rows[i], :] of them all.
    `rows` is None where rows[i] is i, and an int where it is the same for every i. A mix is dense if it has one row,
    and else a SciPy sparse array.
    """

    __slots__ = ("mix", "route", "rows", "source")

    def __init__(self, source: Source, rows: Any = None, mix: Any = None) -> None:
        self.source, self.rows, self.mix = source, rows, mix
        self.route = rows if rows is None or isinstance(rows, int) else -1 - id(rows), id(mix)

    def __hash__(self) -> int:
        return hash((self.source, self.route))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Path) and self.source == other.source and self.route == other.route

    @property
    def width(self) -> int:
        """How many rows `rows` can choose from."""
        return self.source.size if self.mix is None else self.mix.shape[0]

    def positions(self) -> Any:
        return np.arange(self.width) if self.rows is None else self.rows


class Sensitivity:
    """Weights on scalar sources, which all rows share, and on paths to array sources."""

    __slots__ = ("per_row", "shared")

    def __init__(self, shared: dict[Source, Numbers] | None = None, per_row: dict[Path, Numbers] | None = None) -> None:
        self.shared, self.per_row = shared or {}, per_row or {}

    @staticmethod
    def of(source: Source) -> "Sensitivity":
        if source.is_exact:
            return Sensitivity()
        if type(source.value) is float:
            return Sensitivity({source: source.u})
        return Sensitivity({}, {Path(source): source.u if type(source.u) is float else source.u.ravel()})

    @staticmethod
    def joined(parts: Sequence["Sensitivity"], starts: Sequence[int]) -> "Sensitivity":
        """The sensitivity of a column whose rows from starts[i] to starts[i + 1] are those of parts[i]."""
        result, total = Sensitivity(), starts[-1]
        pieces: dict[Source, list[tuple[slice, Path, Numbers]]] = {}

        def place(weights: dict, key: Any, at: slice, weight: Numbers) -> None:
            if key not in weights:
                weights[key] = np.zeros(total)
            weights[key][at] = weight

        for part, at in zip(parts, map(slice, starts, starts[1:])):
            for source, weight in part.shared.items():
                place(result.shared, source, at, weight)
            for path, weight in part.per_row.items():
                pieces.setdefault(path.source, []).append((at, path, weight))
        for source, found in pieces.items():
            if len({(path, isinstance(path.rows, int) or at.start) for at, path, _ in found}) > MOST_PATHS:
                result._add_mix(source, _gathered(found, (total, source.size)), scalar=False)
                continue
            for at, path, weight in found:
                if not isinstance(path.rows, int):
                    positions, path = path.positions(), Path(source, np.zeros(total, dtype=int), path.mix)
                    path.rows[at] = positions
                place(result.per_row, path, at, weight)
        return result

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
        safe = (scale or 1.0) if isinstance(scale, float) else np.where(scale == 0, 1.0, scale)
        return self.mapped(lambda weight: weight / safe)

    def take(self, rows: Any) -> "Sensitivity":
        """The sensitivity of these rows, or with an int of that one."""
        single = isinstance(rows, int)

        def pick(column: Numbers, kind: type) -> Numbers:
            return column if isinstance(column, float | int) else kind(column[rows]) if single else column[rows]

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

    def combined(self, size: int, factors: dict[int, float]) -> "Sensitivity":
        """The sensitivity of a sum of some of the `size` rows, each times its factor."""
        if len(factors) > MOST_PATHS:
            return self.reduced(size, np.bincount(list(factors), list(factors.values()), size), None, 1)
        result = Sensitivity()
        for row, factor in factors.items():
            result.add(self.take(row), factor)
        return result

    def _add_mix(self, source: Source, mix: Any, scalar: bool) -> None:
        """Each row of the mix is scaled to at most 1, so that its squares neither overflow nor underflow."""
        if not scalar:
            scaled = mix.tocsr()
            scales = dense(abs(scaled).max(axis=1)).ravel()
            scaled.data = scaled.data / np.repeat(np.where(scales > 0, scales, 1), np.diff(scaled.indptr))
            self.per_row[Path(source, None, scaled)] = scales
        elif scale := float(abs(mix).max()):
            self.per_row[Path(source, 0, mix / scale)] = scale

    def compacted(self) -> "Sensitivity":
        """For a scalar: the paths to each source merged, so that what cancels does so before it is squared."""
        paths: dict[Source, list[Path]] = {}
        for path in self.per_row:
            paths.setdefault(path.source, []).append(path)
        result = Sensitivity(self.shared)
        for source, found in paths.items():
            mixed = any(path.mix is not None for path in found)
            if len(found) > (1 if mixed else MOST_PATHS):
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


def _gathered(pieces: list[tuple[slice, Path, Numbers]], shape: tuple[int, int]) -> Any:
    """One sparse matrix of result rows by source rows, from the paths that each stretch of rows takes."""
    from scipy.sparse import coo_array, csr_array

    entries = []
    for at, path, weight in pieces:
        rows = np.arange(at.start, at.stop)
        columns, weights = path.positions() + 0 * rows, weight + np.zeros(rows.size)
        if path.mix is not None:
            mix = coo_array(path.mix[columns])
            rows, columns, weights = rows[mix.row], mix.col, weights[mix.row] * mix.data
        entries.append((weights, rows, columns))
    weights, rows, columns = map(np.concatenate, zip(*entries))
    return csr_array((weights, (rows, columns)), shape=shape)


def _mixed(path: Path, weights: Numbers, groups: Numbers | None, count: int) -> Any:
    if groups is None:
        matrix = (weights if path.rows is None else np.bincount(path.rows, weights, path.width))[None, :]
    else:
        from scipy.sparse import csr_array

        matrix = csr_array((weights, (groups, path.positions())), shape=(count, path.width))
    return matrix if path.mix is None else matrix @ path.mix
