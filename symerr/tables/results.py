"""Results as the columns of a table: the value, its u, and the parts of u from which `load` restores it."""

import math
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError, SymerrWarning
from symerr.first_order.blocks import Block
from symerr.first_order.chain_rule import first_order, jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.matrices import nonzeros
from symerr.first_order.moments import Channel, channels_of
from symerr.graph.maps import Selection, totals_by
from symerr.graph.node import LINEAR
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry, sources_of
from symerr.quantities.quantity import Quantity
from symerr.sampling.shapes import SHAPES, form_of
from symerr.tables.combinations import Combinations
from symerr.tables.curvature import shared_curvature
from symerr.tables.parts import (
    CURVED,
    ENTANGLED,
    PER_ROW,
    SHAPES_KEPT,
    Parts,
    Variable,
    marks_of,
    part_header,
    u_from,
)
from symerr.tables.summaries import summary_parts

MAX_SHARED_SOURCES = 200


class Expansion(NamedTuple):
    """Asks for each result's U, k and dof: for this coverage probability, unless there is a k."""

    p: float
    k: float | None

    def columns(self, name: str, unit: str, result: Quantity) -> dict[str, Numbers]:
        dof = np.where(np.isinf(result.dof), np.nan, result.dof)  # a spreadsheet has no infinity
        k = self.k or result.coverage_factor(self.p)
        return {f"U_{name}{unit}": result.expanded(self.p, k=self.k), f"k_{name}": k, f"dof_{name}": dof}


class ResultWriter:
    """It lasts from one batch of rows to the next, so that all get the same columns."""

    def __init__(self, constants: Sequence[Quantity], expansion: Expansion | None = None) -> None:
        self._expansion = expansion
        self.combinations = Combinations()
        self.combinations.add(constants)
        self._shaped = _shaped_groups(sources_of(ancestry(constants)))
        self._headers: list[str] | None = None

    def columns(
        self, results: Mapping[str, Quantity], given: Mapping[str, Quantity], rows: int, is_summary: bool
    ) -> dict[str, Array]:
        """`given` are the columns that the results were made from. A summary's rows are groups, and leave those out."""
        nodes = ancestry([*results.values(), *given.values()], lambda node: bool(node.shape))
        of_rows = {source.owner for source in sources_of(nodes) if np.ndim(source.value)}
        constants = [node for node in nodes if not node.shape and node.args]
        self.combinations.add(each for each in constants if of_rows.isdisjoint(s.owner for s in jacobian(each).per_row))
        # A correlation that the definitions state between two columns goes beside those columns.
        restated = {
            name: each for name, each in given.items() if getattr(each.origin, "group", None) and not is_summary
        }
        wholes = {name: _on_rows(jacobian(each), rows) for name, each in (restated | dict(results)).items()}
        own = {n: whole.only([s for s in whole.per_row if s.owner in of_rows]) for n, whole in wholes.items()}
        behind: dict[Variable, Source] = {}
        self._shaped |= _shaped_groups(source for whole in wholes.values() for source in whole.sources())
        by_row = summary_parts(own) if is_summary else _as_row_variables(own, results, self._shaped, behind)
        found: dict[str, Numbers] = {}
        for name, result in (restated | dict(results)).items():
            unit = f" [{result.unit}]" if result.unit else ""
            columns = {} if name in given and not is_summary else {f"{name}{unit}": result.value}
            columns |= {f"u_{name}{unit}": result.u} if name in results else {}
            if self._expansion and name in results:
                columns |= self._expansion.columns(name, unit, result)
            shared = self._shared(name, wholes[name].without(own[name].per_row), behind)
            parts = _all_parts(name, result, by_row[name], shared)
            parts |= self._curvature(name, result, of_rows) if shared and ENTANGLED not in parts else {}
            parts |= _shapes(parts, behind) | (marks_of(own[name].per_row) if is_summary else {})
            columns |= {part_header(name, part): column for part, column in parts.items()}
            missing = np.isnan(result.value)
            for header, column in columns.items():
                found[header] = np.where(missing, np.nan, column) if missing.any() else column
        return self._as_before(found, rows)

    def _curvature(self, name: str, result: Quantity, of_rows: Container[int]) -> Parts:
        if (found := shared_curvature(result, of_rows, lambda number: self._shared(name, number, {}))) is None:
            return {}
        if (np.isnan(found) & ~np.isnan(np.ravel(result.u))).any():
            _warn_of_lost_correlations(name)
        return {CURVED: found}

    def _shared(self, name: str, shared: Jacobian, behind: dict[Variable, Source]) -> Parts | None:
        """None if they cannot be named."""
        members = {source.owner: source for source in reversed(shared.shared)}
        parts: Parts = {}
        whole = [source for source in shared.shared if source.owner in self._shaped]
        for channel, weight in channels_of(shared.only(shared.shared).without(whole)).shared.items():
            key, member = channel if isinstance(channel, tuple) else (int(channel), 0)
            label = "correlated" if np.count_nonzero(members[key].loadings) > 1 else _label(members[key])
            parts[_variable(behind, members[key], label, key, member)] = weight
        for source in whole:
            variable = _kept_whole(behind, source, _label(source), source.owner)
            parts[variable] = parts.get(variable, 0.0) + shared.shared[source]
        if len({source.owner for source in shared.per_row}) < len(shared.per_row):
            return None
        for source, block in shared.per_row.items():
            if source not in self.combinations.of:
                return None
            parts |= {each.variable: each.share_in(block) for each in self.combinations.of[source]}
        if len(parts) > MAX_SHARED_SOURCES:
            message = f"{name} has {len(parts):,} shared sources, but a table holds at most {MAX_SHARED_SOURCES}"
            raise SymerrError(message, hint="save it with dumps")
        return parts

    def _as_before(self, found: dict[str, Numbers], rows: int) -> dict[str, Array]:
        self._headers = self._headers or list(found)
        for header in found.keys() - set(self._headers):
            hint = "give the uncertainties a column of their own"
            raise SymerrError(f"{header} is needed only far down the table, where an input turns uncertain", hint=hint)
        return {header: np.full(rows, found.get(header, 0.0)) for header in self._headers}


def _label(source: Source) -> str:
    return source.name if source.name and source.name.isidentifier() and source.name != PER_ROW else "shared"


def _shaped_groups(sources: Iterable[Source]) -> set[int]:
    """The owners of correlated inputs of which some are not normal."""
    shaped = [source for source in sources if source.distribution != "normal" and not _is_planar(source)]
    return {source.owner for source in shaped if source.loadings.size > 1}


def _kept_whole(behind: dict[Variable, Source], source: Source, name: str, key: int | None = None) -> Variable:
    """A correlated input as it is, in place of the independent variables of its group."""
    variable = Variable.of(source, name, key, source.member)
    variable = variable._replace(distribution=source.distribution, loadings=tuple(source.loadings.tolist()))
    behind[variable] = source
    return variable


def _variable(behind: dict[Variable, Source], source: Source, *identity: Any) -> Variable:
    """It notes which source is `behind` the variable."""
    variable = Variable.of(source, *identity)
    if _is_planar(source):
        variable = variable._replace(distribution=source.distribution)
    behind[variable] = source
    return variable


def _is_planar(source: Source) -> bool:
    """Whether it is a part of a ring or a disk."""
    return bool(SHAPES[source.distribution].radius) and np.count_nonzero(source.loadings) == 1


def _shapes(parts: Parts, behind: Mapping[Variable, Source]) -> Parts:
    """The parameters of the variables whose distributions have any."""
    shaped = [part for part in parts if isinstance(part, Variable) and part.distribution in SHAPES_KEPT]
    return {
        parameter: np.ravel(numbers) if np.ndim(numbers) else numbers
        for part in shaped
        if part in behind
        for parameter, numbers in zip(part.parameters(), form_of(behind[part]).parameters)
    }


def _on_rows(whole: Jacobian, rows: int) -> Jacobian:
    return whole if whole.rows == rows else whole.take(np.zeros(rows, dtype=np.intp))


def _warn_of_lost_correlations(name: str) -> None:
    message = f"the rows of {name} are correlated in a way that a table cannot keep; to use it again, save with dumps"
    warnings.warn(message, SymerrWarning, stacklevel=2)


def _all_parts(name: str, result: Quantity, by_row: Parts | None, shared: Parts | None) -> Parts:
    if by_row is None or shared is None:
        _warn_of_lost_correlations(name)
        return {ENTANGLED: result.u}
    with np.errstate(all="ignore"):
        if result.method != LINEAR:  # the parts are first order, and must not add up to more than u
            factor = np.fmin(1.0, result.u / first_order(result).u)
            by_row, shared = ({p: np.nan_to_num(w) * factor for p, w in each.items()} for each in (by_row, shared))
        if not shared:
            return by_row
        common, own = u_from(shared), u_from(by_row) + 0.0 * result.u
        if not by_row or result.method != LINEAR:
            is_more = result.u > np.hypot(common, own) * (1 + 1e-9)
            own = np.where(is_more, result.u * np.sqrt(1 - (common / result.u) ** 2), own)
    return {PER_ROW: own, **by_row, **shared}


def _diagonal(block: Block) -> Numbers | None:
    """The weight of each row on the same row of its source, if it has no other."""
    matrix = block.plain
    if isinstance(matrix, Selection) and matrix.picks is None:
        return matrix.weights
    if matrix is None or matrix.shape[0] != matrix.shape[1]:
        return None
    entries, rows, columns = nonzeros(matrix)
    is_known = ~np.isnan(entries)
    return totals_by(rows, entries, matrix.shape[0]) if np.array_equal(rows[is_known], columns[is_known]) else None


def _as_row_variables(
    own: Mapping[str, Jacobian], results: Mapping[str, Quantity], shaped: Container[int], behind: dict[Variable, Source]
) -> dict[str, Parts | None]:
    """A variable goes by the column that it came from, or by the first result that has it."""
    variables: dict[Channel, Variable] = {}
    stems: dict[int, str] = {}  # the name shared by the parts of a ring or a disk, or by a group that is kept whole
    for name, result in results.items():
        if isinstance(source := result.origin, Source) and not source.group and _is_plain(source):
            variables.setdefault(source, Variable(source.column or name))
    found: dict[str, Parts | None] = {}
    for name, whole in own.items():
        members, blocks = {source.owner: source for source in whole.per_row}, list[tuple[Variable, Block]]()
        kept_whole = [source for source in whole.per_row if source.owner in shaped]
        for count, (channel, block) in enumerate(channels_of(whole.without(kept_whole)).per_row.items(), 1):
            owner, member = channel if isinstance(channel, tuple) else (channel, 0)
            source = members[owner]
            label = source.column if source.column and source.loadings.size == 1 else f"{name}.{count}"
            if _is_planar(source):
                stem = source.column.rpartition(".")[0] if source.column else label
                label = stems.setdefault(owner, stem) + (".re", ".im")[member]
            blocks.append((variables.setdefault(channel, _variable(behind, source, label)), block))
        for source in kept_whole:
            is_named = source.column and ".group" in source.column  # by an earlier table
            stem = stems.setdefault(source.owner, (is_named and source.column) or f"{name}.group{len(stems) + 1}")
            blocks.append((_kept_whole(behind, source, stem), whole.per_row[source]))
        found[name] = _row_parts(name, blocks)
    return found


def _row_parts(name: str, blocks: Sequence[tuple[Variable, Block]]) -> Parts | None:
    """None if a row depends on other rows."""
    parts: Parts = {}
    for variable, block in blocks:
        if (weights := _diagonal(block)) is None:
            return None
        parts[variable] = weights
    return {} if list(parts) == [Variable(name)] else parts  # its u may say it all


def _is_plain(source: Source) -> bool:
    return source.dof == math.inf and source.distribution == "normal" and not source.extract
