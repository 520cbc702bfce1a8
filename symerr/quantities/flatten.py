"""A chain of operations as one program."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.graph.sources import Source
from symerr.kernels.operations import Numbers
from symerr.quantities.graph import EXACT, Node, Operation, Pick, Reduction, Stack, ancestry, row_of
from symerr.quantities.long_sums import LongSum
from symerr.quantities.moments import norm
from symerr.quantities.sensitivity import Sensitivity

MOST_ROWS_WRITTEN_OUT = 200
_MOST_STEPS_FROM_SUMS = 20_000

FirstOrder = Callable[[Node], Sensitivity]


def flatten_rows(root: Node) -> tuple[Program, list[Node]]:
    """An array's row-by-row program, and its leaves: sources, scalars, and whatever moves rows about."""

    def is_row_by_row(node: Node) -> bool:
        return type(node._origin) is Operation and type(node._value) is not float

    at: dict[object, int] = {}
    leaves: list[Node] = []
    steps: list[tuple[Program, tuple[int, ...]] | None] = []

    def key_of(node: Node) -> object:
        return node._origin if type(node._origin) is Source and node._origin != EXACT else node

    for node in ancestry([root], is_row_by_row):
        if at.setdefault(key_of(node), len(steps)) < len(steps):
            continue
        if is_row_by_row(node):
            steps.append((node._origin.program, tuple([at[key_of(arg)] for arg in node.arguments])))
        else:
            steps.append(None)
            leaves.append(node)
    return _chained(tuple(steps)), leaves


@lru_cache(maxsize=256)
def _chained(steps: tuple[tuple[Program, tuple[int, ...]] | None, ...]) -> Program:
    """Each step is an input, or a program of earlier steps. A loop makes the same chain again and again."""
    builder = FoldingBuilder()
    at: list[int] = []
    for step in steps:
        at += [builder.input()] if step is None else builder.inline(step[0], [at[arg] for arg in step[1]])
    return builder.finish([index for index, step in zip(at, steps) if step is None], at[-1:])


class Leaf(NamedTuple):
    """One uncertain number that a scalar model starts from."""

    value: float
    u: float
    sensitivity: Sensitivity
    name: str | None
    source: Source | None = None  # None for the per-row part of a sum too long to write out
    row: int = 0

    @property
    def shape(self) -> tuple[str, float]:
        """The distribution's name, and the relative uncertainty that a lognormal needs."""
        distribution = self.source.distribution if self.source else "normal"
        return distribution, self.u / self.value if distribution == "lognormal" else 0.0


class ScalarModel(NamedTuple):
    program: Program  # of the leaves, with an output for each root
    leaves: list[Leaf]
    linearised: bool  # whether a long sum was approximated


def flatten_scalars(roots: Sequence[Node], first_order: FirstOrder, most_rows: int, bent: bool = False) -> ScalarModel:
    """Scalars as a program of their uncertain sources.

    Sums of up to `most_rows` rows are written out. Longer ones are taken to first order or, if `bent`, approximated.
    """
    return _ScalarFlattener(first_order, most_rows, bent).flatten(roots)


_Row = tuple[Node, int]


class _ScalarFlattener:
    def __init__(self, first_order: FirstOrder, most_rows: int, bent: bool) -> None:
        self._sensitivity_of, self._bent = first_order, bent
        self._long_sums: dict[_Row, LongSum] = {}
        self._most_rows = most_rows
        self._builder = FoldingBuilder()
        self._leaves: dict[int, Leaf] = {}
        self._sources: dict[tuple[Source, int], int] = {}
        self._linearised = False

    def flatten(self, roots: Sequence[Node]) -> ScalarModel:
        at: dict[_Row, int] = {}
        pending: list[tuple[_Row, list[_Row] | None]] = [((root, 0), None) for root in reversed(roots)]
        while pending:
            row, needs = pending.pop()
            if row in at:
                continue
            if needs is None:
                needs = self._needs(*row)
                pending += [(row, needs), *((need, None) for need in reversed(needs))]
            else:
                at[row] = self._write(*row, needs, [at[need] for need in needs])
        program = self._builder.finish(list(self._leaves), [at[root, 0] for root in roots])
        return ScalarModel(program, list(self._leaves.values()), self._linearised)

    def _needs(self, node: Node, row: int) -> list[_Row]:
        origin, args = node._origin, node.arguments
        match origin:
            case Operation():
                return [(arg, row_of(arg.shape, node.shape, row)) for arg in args]
            case Pick():
                return [(args[0], origin.rows if isinstance(origin.rows, int) else int(origin.rows[row]))]
            case Stack():
                at = bisect_right(origin.starts, row) - 1
                return [(args[at], row - origin.starts[at])]
            case Reduction() if self._most_rows:
                weights = np.broadcast_to(origin.weights, args[0]._value.size)
                weights = weights if origin.groups is None else np.where(origin.groups == row, weights, 0)
                if np.count_nonzero(weights) <= self._most_rows and len(self._builder.steps) < _MOST_STEPS_FROM_SUMS:
                    return [(args[0], each) for each in np.flatnonzero(weights).tolist()]
                if self._bent and weights.any():
                    found = self._long_sums[node, row] = LongSum.of(*flatten_rows(args[0]), args[0].shape, weights)
                    return [(found.leaves[position], 0) for position in found.shared]
        return []

    def _write(self, node: Node, row: int, needs: list[_Row], args: list[int]) -> int:
        origin, builder = node._origin, self._builder
        match origin:
            case Operation():
                return builder.inline(origin.program, args)[0]
            case Source():
                return builder.const(_at(node._value, row)) if origin.is_exact else self._source(origin, row)
            case Reduction() if needs and (node, row) not in self._long_sums:
                weights = [builder.const(_at(origin.weights, each)) for _, each in needs]
                return builder.total([builder.add("mul", weight, arg) for weight, arg in zip(weights, args)])
            case Reduction():
                return self._long_sum(node, row, args)
        return args[0]

    def _u_of(self, leaf: Node) -> Numbers:
        self._sensitivity_of(leaf)
        return leaf._u

    def _leaf(self, leaf: Leaf) -> int:
        if not leaf.u:
            return self._builder.const(leaf.value)
        index = self._builder.input()
        self._leaves[index] = leaf
        return index

    def _source(self, source: Source, row: int) -> int:
        if (source, row) not in self._sources:
            sensitivity, name = Sensitivity.of(source), source.name
            if type(source.value) is not float:
                sensitivity, name = sensitivity.take(row), name and f"{name}[{row}]"
            leaf = Leaf(_at(source.value, row), _at(source.u, row), sensitivity, name, source, row)
            self._sources[source, row] = self._leaf(leaf)
        return self._sources[source, row]

    def _long_sum(self, node: Node, row: int, shared_steps: list[int]) -> int:
        """Shared sources keep their own distributions; the many rows add up to something normal."""
        self._linearised = True
        builder, origin, (column,) = self._builder, node._origin, node.arguments
        whole = self._sensitivity_of(column).reduced(
            column._value.size, origin.weights, origin.groups, np.size(node._value)
        )
        whole, value = whole.take(row), _at(node._value, row)
        moves: list[tuple[int, float, float]] = []  # a step, its value, and the sum's derivative by it
        shift, growth, bend = 0.0, 1.0, builder.const(0)
        if found := self._long_sums.get((node, row)):
            with np.errstate(all="ignore"):
                for position, step, slope in zip(found.shared, shared_steps, found.slopes()[1:]):
                    whole.add(self._sensitivity_of(found.leaves[position]), -slope)
                    moves.append((step, found.columns[position], slope))
                shift, growth = found.scatter(column.shape, self._u_of)
                bend = found.bend(builder, shared_steps)
        moves += [(self._source(source, 0), source.value, weight / source.u) for source, weight in whole.shared.items()]
        rows = Sensitivity({}, whole.per_row).compacted()
        moves.append(
            (self._leaf(Leaf(0.0, norm(rows), rows, next((s.name for s in rows.sources()), None))), 0.0, growth)
        )
        terms = [
            builder.add("mul", builder.add("sub", step, builder.const(at)), builder.const(by)) for step, at, by in moves
        ]
        return builder.total([builder.const(value + shift), bend, *terms])


def _at(numbers: float | np.ndarray, row: int) -> float:
    return numbers if isinstance(numbers, float) else float(numbers.flat[row])


def values_and_us(leaves: Sequence[Leaf]) -> Numbers:
    """The leaves as one row of data: two arrays of shape (leaves, 1)."""
    return np.array([[[leaf.value], [leaf.u]] for leaf in leaves]).transpose(1, 0, 2)
