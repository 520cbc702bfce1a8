"""Sums without their rows, for a saved file or a worker. First order stays exact, and what needs more is refused."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from symerr.arrays import Array, Numbers, Shape
from symerr.errors import SymerrError
from symerr.exchange.lazy.shares import LazyBlock, Share, joint_factors
from symerr.exchange.lazy.sums import LazySum, Slopes, radii_of, single_radii
from symerr.first_order.blocks import Block
from symerr.first_order.matrices import nonzeros
from symerr.graph.maps import sparse_matrix
from symerr.graph.node import Node
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.graph.sources import Source, new_key
from symerr.graph.walk import as_trial
from symerr.units.unit import Unit


@dataclass(eq=False)
class DetachedSum(Primitive):
    kind = "dask_sum"

    value: Numbers
    found: Slopes
    is_linear: bool
    unit: Unit
    name: str | None = None

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        return self.is_linear and all([old is not None for new, old in zip(varying, self.found.radii) if new])

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        if any([old is None and new is not None for new, old in zip(radii, self.found.radii)]):
            raise needs_rows()
        expansion = self.found.expansion()
        return expansion if self.found.covers(single_radii(radii)) else Expansion(expansion.slopes, math.nan)

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        changes = [np.ravel(arg) - number for arg, number in zip(args, self.found.numbers)]
        if self.found.shares or not self.is_linear_in(tuple([bool(change.any()) for change in changes])):
            raise needs_rows()
        moved = sum([slopes[:, None] * change for slopes, change in zip(self.found.slopes, changes)])
        trials: Array = as_trial(self.value) + np.reshape(moved, (*np.shape(self.value), -1))
        return trials

    def saved(self) -> dict[str, object]:
        found = self.found
        radii = np.array([-1.0 if radius is None else radius for radius in found.radii])
        record: dict[str, object] = {"sums": self.value, "linear": int(self.is_linear), "slopes": found.slopes}
        record |= {"centres": np.array(found.numbers), "radii": _finite(radii)}
        record |= {"remainder": _finite(found.remainder), "scatter": _finite(found.scatter)}
        for position, share in found.shares.items():
            (((family,), factor),) = share.factors.items()
            record |= {f"share{position}": f"{share.key:x} {family:x}", f"width{position}": int(factor.shape[1])}
            record |= {f"factor{position}": np.array(nonzeros(factor)), f"fourth{position}": share.fourth_powers}
        return record

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        count, arity = math.prod(shape), len(shapes)
        sizes = {"sums": shape, "slopes": (arity, count), "centres": (arity,), "radii": (arity,)}
        sizes |= {"remainder": (count,), "scatter": (count,)}
        require(all([np.shape(saved[key]) == size for key, size in sizes.items()]), "sizes differ")
        require(set(shapes) <= {(), (1,)}, "sizes differ")
        shares = {at: _restored_share(saved, at, count) for at in range(arity) if f"share{at}" in saved}
        require(all([shapes[position] for position in shares]), "a column is a single number")
        radii = [None if radius < 0 else radius for radius in saved["radii"].tolist()]
        found = Slopes(saved["centres"].tolist(), radii, saved["slopes"], shares, saved["remainder"], saved["scatter"])
        return cls(saved["sums"], found, bool(saved["linear"]), saved["unit"], saved["name"])


def needs_rows() -> SymerrError:
    hint = "sample it before it is saved; for rows that depend on such a sum, compute the column first"
    return SymerrError("this needs a sum of Dask rows to be run again, and its rows are not at hand", hint=hint)


def _finite(bounds: Array) -> Array:
    """JSON has no infinity, and NaN also means that there is no bound."""
    return np.where(np.isinf(bounds), np.nan, bounds)


def _restored_share(saved: Mapping[str, Any], position: int, count: int) -> Share:
    key, family = (int(each, 16) for each in saved[f"share{position}"].split())
    (entries, rows, columns), fourth_powers = saved[f"factor{position}"], saved[f"fourth{position}"]
    require(fourth_powers is None or np.shape(fourth_powers) == (count,), "sizes differ")
    factor = sparse_matrix(entries, rows.astype(np.intp), columns.astype(np.intp), (count, saved[f"width{position}"]))
    return Share(key, count, factors={(family,): factor}, fourth_powers=fourth_powers)


def without_lazy_rows(nodes: Sequence[Node]) -> dict[Node, DetachedSum]:
    """What to save in place of each sum of Dask rows. Those of one column keep their correlations with each other."""
    found: dict[Node, Slopes] = {}
    for node in nodes:
        if isinstance(origin := node.origin, LazySum):
            found[node] = origin.slopes_at([arg.value for arg in node.args], radii_of(node.args))
        elif isinstance(origin, DetachedSum):
            found[node] = origin.found
    columns: dict[int, dict[Share, Source]] = {}
    for node, slopes in found.items():
        for position, share in slopes.shares.items():
            columns.setdefault(node.args[position].origin.owner, {})[share] = node.args[position].origin
    kept: dict[Share, Share] = {}
    for sources in columns.values():
        family = new_key()
        for (share, source), factor in zip(sources.items(), joint_factors(list(sources))):
            has_powers = source.dof < math.inf and (share.weights or share.fourth_powers is not None)
            powers = LazyBlock({share: Block.diagonal(1.0, share.count)}).fourth_powers() if has_powers else None
            kept[share] = Share(share.key, share.count, factors={(family,): factor}, fourth_powers=powers)
    detached = {}
    for node, slopes in found.items():
        origin, shares = node.origin, {position: kept[share] for position, share in slopes.shares.items()}
        assert isinstance(origin, Primitive)
        is_linear = origin.is_linear_in(tuple([radius is not None for radius in slopes.radii]))
        detached[node] = DetachedSum(node.value, replace(slopes, shares=shares), is_linear, origin.unit, origin.name)
    return detached
