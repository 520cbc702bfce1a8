"""A column's sources, restored from the parts of its u."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.graph.sources import Extract, Group, Source, key_for, new_key, new_source
from symerr.graph.walk import rebuilt
from symerr.inputs.loaded_columns import LoadedColumn, fingerprint
from symerr.primitives.lost_curvature import LostCurvature
from symerr.primitives.opaque import Opaque
from symerr.quantities.quantity import Quantity
from symerr.quantities.shifting import moving_with
from symerr.sampling.shapes import SHAPES
from symerr.tables.parts import CURVED, ENTANGLED, PER_ROW, Part, Variable, part_header, u_from
from symerr.units.unit import Unit

_IF_EDITED = "if you have edited the table, delete all of that result's @ columns"


def _form(variable: Variable, parts: Mapping[Part, Array]) -> tuple[Numbers, ...]:
    columns = [parts[each] for each in variable.parameters() if each in parts]
    shape = SHAPES[variable.distribution]
    if len(columns) < shape.parameters or not shape.allows(*columns):
        raise SymerrError(f"the columns that give {variable.name} its shape are missing or impossible", hint=_IF_EDITED)
    return tuple([each if variable.key is None else float(np.fmax.reduce(each, initial=0.0)) for each in columns])


def from_memory(column: Quantity) -> Quantity:
    """A frame's column of quantities. Its sources outlive the table, so the parts that they give must name them."""

    def marked(node: Quantity) -> Quantity | None:
        if not isinstance(source := node.origin, Source) or not node.shape or source.is_exact or source.extract:
            return None
        return Quantity.of(source.replaced(column=None, extract=Extract(source.owner, 0, source.size - 1)))

    return rebuilt([column], marked)[0]


class RowSources:
    """The sources of one batch of rows, so that its columns get the same ones, as do all batches of one `identity`."""

    def __init__(self, identity: int | None = None, whole: int | None = None) -> None:
        """If these are only the first rows of a file, `whole` is the identity of them all."""
        self._identity, self._whole = identity or new_key(), whole
        self._fingerprints: dict[str, int] = {}
        self._all_fingerprints: list[int] = []  # its columns share this, and it grows as they are read

    def _key(self, variable: str) -> int:
        return key_for(self._identity, variable)

    def _extract(self, variable: str, rows: int) -> Extract | None:
        """By which the first rows refuse to meet another reading of themselves."""
        return Extract(key_for(self._whole, variable), 0, rows - 1) if self._whole else None

    def plain(
        self, name: str, value: Array, u: Numbers, unit: Unit, label: str | None = None, power: float = 0.0
    ) -> Quantity:
        self._fingerprints[name] = own = fingerprint(name, value, u)
        self._all_fingerprints.append(own)
        observed = LoadedColumn(name, frozenset([self._key(name)]), frozenset([own]), self._all_fingerprints)
        source = new_source(value, u, name=label or name, unit=unit, column=name, observed=observed, power=power)
        return Quantity.of(source.replaced(self._key(name), extract=self._extract(name, value.size)))

    def _source(self, variable: Variable, rows: int, parts: Mapping[Part, Array], beside: frozenset[int]) -> Source:
        name, key, member, extract = variable.name, variable.key, variable.member, variable.extract
        stated = {field: getattr(variable, field) for field in ("dof", "pool", "row_pool", "distribution")}
        stated |= {"name": name or None, "extract": extract and extract._replace(beside=beside)}
        stated |= {"form": form} if (form := _form(variable, parts)) else {}
        stem = name
        if key is None and SHAPES[variable.distribution].radius and not variable.loadings:
            stem, member = name.rpartition(".")[0], int(name.endswith(".im"))  # the two parts are drawn together
        factor = np.eye(1, member + 1, member)
        if variable.loadings:
            if abs(math.hypot(*variable.loadings) - 1) > 1e-6:
                raise SymerrError(f"the header that gives the correlations of {name} is impossible", hint=_IF_EDITED)
            factor, stated["member"] = np.broadcast_to(variable.loadings, (member + 1, len(variable.loadings))), member
        group = Group(factor, key or self._key(stem))
        if key is None:
            stated |= {"column": name, "extract": stated["extract"] or self._extract(stem, rows)}
        source = new_source(np.zeros(rows) if key is None else 0.0, 1.0, group=group, is_bare=True, **stated)
        return source.replaced(key_for(source.owner, member, *variable.loadings))

    def restored(
        self,
        name: str,
        value: Array,
        u: Numbers,
        unit: Unit,
        parts: Mapping[Part, Array],
        place: Callable[[int], str],
    ) -> Quantity:
        """What the parts leave of u is the result's own, and independent from row to row."""
        has_lost_rows = CURVED in parts and (np.isnan(parts[CURVED]) & ~np.isnan(value + u)).any()
        if ENTANGLED in parts or has_lost_rows:
            cause = f"the rows of {name} are correlated in a way that its table did not keep"
            mark = part_header(name, CURVED if has_lost_rows else ENTANGLED)
            hint = f"use one table step, or dumps; to take its rows as independent, delete {mark}"
            return Quantity.made(value, Opaque(cause, hint, unit, name), (), u * np.ones(value.size))
        variables = {part: column for part, column in parts.items() if isinstance(part, Variable)}
        rest = _unexplained(name, u, parts, place) + np.zeros(value.size)
        own = self.plain(name, value, rest, unit, f"{name} (per row)")
        names = [part.name for part in variables if not (part.key or part.is_mark)]
        if names and isinstance(own.origin, Source):
            behind, readings = (
                frozenset(map(self._key, [name, *names])),
                frozenset(filter(None, map(self._fingerprints.get, names))),
            )
            beyond = tuple(np.flatnonzero(rest > u / 2)[:1].tolist())
            own = Quantity.of(
                own.origin.replaced(observed=LoadedColumn(name, behind, readings, self._all_fingerprints, beyond))
            )
        beside = frozenset([part.key or self._key(part.name) for part in variables if part.extract])
        sources = {part: Quantity.of(self._source(part, value.size, parts, beside)) for part in variables}
        moves = [(sources[part], column) for part, column in variables.items()]
        if CURVED in parts and (shared := {part.key: source for part, source in sources.items() if part.key}):
            lost = LostCurvature(name, key_for(*sorted(shared)))
            moves.append((Quantity.made(0.0, lost, (next(iter(shared.values())),)), parts[CURVED]))
        return moving_with(own, moves, name)


@np.errstate(all="ignore")
def _unexplained(name: str, u: Numbers, parts: Mapping[Part, Array], place: Callable[[int], str]) -> Numbers:
    """The part of u that no variable gives."""
    by_row = u_from({part: column for part, column in parts.items() if not getattr(part, "key", None)})
    shared = u_from({part: column for part, column in parts.items() if getattr(part, "key", None)})
    per_row = parts[PER_ROW] if PER_ROW in parts else np.maximum(u, by_row)
    for row in np.flatnonzero(abs(np.hypot(np.maximum(per_row, by_row), shared) - u) > 1e-3 * u)[:1]:
        hint = f"if you have edited it, delete the columns u_{name}@..."
        raise SymerrError(f"{place(int(row))}: u_{name} does not agree with its parts", hint=hint)
    return np.where(per_row > by_row * (1 + 1e-9), per_row * np.sqrt(1 - (by_row / per_row) ** 2), 0 * per_row)
