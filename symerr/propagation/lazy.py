"""A formula on Dask arrays and series. Single inputs are made here, once, so that every partition shares them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Numbers
from symerr.errors import SymerrError
from symerr.exchange.with_dask import aligned_arrays
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import norms
from symerr.graph.sources import new_source
from symerr.inputs.constructors import as_quantity
from symerr.quantities.quantity import Quantity
from symerr.quantities.shifting import shifted_by
from symerr.units.unit import Unit, parse_unit


def is_lazy(given: Any) -> bool:
    if type(given) is tuple:
        return any(map(is_lazy, given))
    return type(given).__module__.startswith("dask")


class _Totals(NamedTuple):
    """The sums of one partition, by label."""

    labels: Numbers
    counts: Numbers
    values: Numbers
    per_row_u: Numbers
    shared: dict[Any, Numbers]


class _Partition:
    """What a worker runs on one block of each lazy array."""

    def __init__(self, formula: Callable[..., Quantity], single: dict[str, Any], slots: list[tuple[str, int]]) -> None:
        self._formula, self._single, self._slots = formula, single, slots

    def quantity(self, *blocks: Numbers) -> Quantity:
        inputs = {name: list(given) if type(given) is tuple else given for name, given in self._single.items()}
        for (name, side), block in zip(self._slots, blocks):
            inputs[name][side] = block
        return self._formula(**{name: tuple(given) if type(given) is list else given for name, given in inputs.items()})

    def numbers(self, *blocks: Numbers) -> Numbers:
        result = self.quantity(*blocks)
        return np.stack([result.value, result.u])

    def totals(self, labels: Numbers | None, *blocks: Numbers) -> _Totals:
        result = self.quantity(*blocks)
        present = ~np.isnan(result.value.ravel())
        distinct, groups = np.unique(np.zeros(present.size) if labels is None else labels, return_inverse=True)
        found = jacobian(result).take(np.flatnonzero(present))
        groups, count = groups.ravel()[present], distinct.size

        def summed(column: Numbers) -> Numbers:
            return np.bincount(groups, np.broadcast_to(column, groups.shape), count)

        us = norms(found.only(found.per_row))
        scale = np.max(us, initial=0.0) or 1.0
        shared = {source: summed(weight) for source, weight in found.shared.items()}
        values = summed(result.value.ravel()[present])
        return _Totals(distinct, summed(1.0), values, scale * np.sqrt(summed((us / scale) ** 2)), shared)


class LazyQuantity:
    """`value` and `u` are Dask arrays. `sum` and `mean` compute, and give quantities that keep the shared sources."""

    def __init__(self, formula: Any, inputs: Mapping[str, Any]) -> None:
        import dask.array as da

        if not formula.model.is_row_by_row:
            raise SymerrError("on Dask, a formula goes row by row", hint="take the mean first, and pass it as an input")
        single: dict[str, Any] = {}
        lazy: dict[tuple[str, int], Any] = {}
        for name, given in inputs.items():
            parts = (given if type(given) is tuple else (given, 0.0)) if is_lazy(given) else ()
            single[name] = tuple(None if is_lazy(part) else part for part in parts) or as_quantity(given, name)
            lazy |= {(name, side): part for side, part in enumerate(parts) if is_lazy(part)}
            if any(np.ndim(part) for part in single[name]) if parts else single[name].shape:
                raise SymerrError(f"{name} is an array in memory beside Dask arrays", hint="use dask.array.from_array")
        self._given = list(lazy.values())
        self._arrays = aligned_arrays(self._given)
        self._partition = _Partition(formula, single, list(lazy))
        empty = self._partition.quantity(*[np.empty(0)] * len(lazy))
        self.name, self.unit = empty.name, empty.unit
        chunks = ((2,), *self._arrays[0].chunks)
        both = da.map_blocks(
            self._partition.numbers, *self._arrays, new_axis=0, chunks=chunks, meta=np.empty((0,) * len(chunks))
        )
        self.value, self.u = both[0], both[1]

    def sum(self, *, by: Any = None) -> Quantity:
        """With `by`, a lazy label for each row, there is one sum for each label, in sorted order."""
        return self._reduced(by, mean=False)

    def mean(self, *, by: Any = None) -> Quantity:
        return self._reduced(by, mean=True)

    def _reduced(self, by: Any, mean: bool) -> Quantity:
        import dask

        if by is not None and not is_lazy(by):
            raise SymerrError("labels must be a Dask array or series, like the rows that they label")
        arrays = self._arrays if by is None else aligned_arrays([by, *self._given])
        blocks = zip(*[array.to_delayed().ravel() for array in arrays])
        parts = dask.compute(*[dask.delayed(self._partition.totals)(*[None] * (by is None), *each) for each in blocks])
        result = _merged(parts, parse_unit(self.unit), mean, f"{self.name or 'result'} (per row)")
        return result[0] if by is None else result

    def __repr__(self) -> str:
        return f"LazyQuantity({self.name or 'result'}, {self._arrays[0].npartitions} partitions)"


def _merged(parts: list[_Totals], unit: Unit, mean: bool, name: str) -> Quantity:
    labels = np.unique(np.concatenate([part.labels for part in parts]))
    counts, values, per_row = np.zeros((3, labels.size))
    shared: dict[Any, Numbers] = {}
    for part in parts:
        at = np.searchsorted(labels, part.labels)
        counts[at] += part.counts
        values[at] += part.values
        per_row[at] = np.hypot(per_row[at], part.per_row_u)
        for source, weights in part.shared.items():
            shared.setdefault(source, np.zeros(labels.size))[at] += weights
    if not counts.any():
        raise SymerrError("there are no rows with values")
    if unit.offset and not mean:
        raise SymerrError("a sum of temperatures needs them in kelvin")
    divisor = np.where(counts > 0, counts if mean else 1.0, np.nan)
    own = Quantity.of(new_source(values / divisor, per_row / divisor, name=name, unit=unit))
    return shifted_by(
        own, Jacobian(labels.size, {source: weights / divisor for source, weights in shared.items()}), None
    )
