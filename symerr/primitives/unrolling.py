"""Some rows of a result as one program of a few numbers, for what needs the formula itself, such as its Hessian."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.graph.node import Node
from symerr.graph.primitive import Primitive, Summand
from symerr.graph.sources import Source
from symerr.graph.walk import Degree
from symerr.primitives.elementwise import Operation
from symerr.primitives.stepwise import Stepwise


class Rows(NamedTuple):
    """For each row of the result, one of this node's."""

    node: Node
    rows: Index

    @property
    def values(self) -> Array:
        return np.ravel(self.node.value)[self.rows]

    @property
    def key(self) -> object:
        origin = self.node.origin
        return origin if isinstance(origin, Source) and not origin.is_exact else self.node, self._place

    @property
    def _place(self) -> bytes | None:
        return self.rows.tobytes() if self.node.shape else None


class Unrolled(NamedTuple):
    program: Program  # of the leaves, and then of the exact columns
    leaves: list[Rows]  # what is uncertain and was not written out
    exact: list[Array]


class Unlike(Exception):
    """The rows have different formulas. Those with one label may share theirs."""

    def __init__(self, labels: Index) -> None:
        self.labels = labels


def unrolled(
    root: Node, rows: Index, degree: Mapping[Node, Degree], descend: Callable[[Node], bool], most_terms: int
) -> Unrolled:
    """It looks beneath the nodes that `descend`, and writes sums out until they have `most_terms` in all."""
    return _Unroller(degree, descend, most_terms).run(Rows(root, rows))


class _Unroller:
    def __init__(self, degree: Mapping[Node, Degree], descend: Callable[[Node], bool], most_terms: int) -> None:
        self._degree, self._descend, self._terms_left = degree, descend, most_terms
        self._builder = FoldingBuilder()
        self._leaves: dict[int, Rows] = {}
        self._exact: dict[int, Array] = {}

    def run(self, root: Rows) -> Unrolled:
        steps: dict[object, int] = {}
        pending: list[tuple[Rows, list[Summand] | None]] = [(root, None)]
        while pending:
            wanted, parts = pending.pop()
            if (key := wanted.key) in steps:
                continue
            args = wanted.node.arguments
            if parts is None:
                parts = self._parts(wanted)
                pending += [(wanted, parts), *((Rows(args[part.position], part.rows), None) for part in parts[::-1])]
            else:
                found = [steps[Rows(args[part.position], part.rows).key] for part in parts]
                steps[key] = self._written(wanted, parts, found)
        program = self._builder.finish([*self._leaves, *self._exact], [steps[root.key]])
        return Unrolled(program, list(self._leaves.values()), list(self._exact.values()))

    def _parts(self, wanted: Rows) -> list[Summand]:
        node, rows = wanted
        origin, shapes = node.origin, [arg.shape for arg in node.args]
        if not isinstance(origin, Primitive) or self._degree[node] is Degree.EXACT or not self._descend(node):
            return []
        if isinstance(origin, Operation) or (
            isinstance(origin, Stepwise) and origin.function == "round" and abs(origin.decimals) < 23
        ):
            return [Summand(*each) for each in enumerate(origin.for_rows(rows, node.shape, shapes)[1])]
        if (labels := origin.pattern(rows, shapes)) is not None and (labels != labels[0]).any():
            raise Unlike(labels)
        parts = origin.summands(rows, shapes, self._terms_left) or []
        self._terms_left -= len(parts) if len(parts) > 1 else 0
        return parts

    def _written(self, wanted: Rows, parts: list[Summand], args: list[int]) -> int:
        builder, origin = self._builder, wanted.node.origin
        if self._degree[wanted.node] is Degree.EXACT:
            return self._number(wanted.values)
        if not parts:
            self._leaves[step := builder.input()] = wanted
            return step
        if isinstance(origin, Operation):
            return builder.inline(origin.program, args)[0]
        if isinstance(origin, Stepwise):
            return self._rounded(args[0], 10.0**origin.decimals, Rows(wanted.node.args[0], wanted.rows))
        return builder.total([builder.add("mul", self._number(part.weights), arg) for part, arg in zip(parts, args)])

    def _rounded(self, arg: int, scale: float, given: Rows) -> int:
        """As floor(x + ½), with a hair less than ½ in the rows whose tie goes down."""
        builder, scaled = self._builder, given.values * scale
        halves = np.where(np.floor(scaled + 0.5) > np.rint(scaled), 0.5 - 2 * np.spacing(abs(scaled) + 1), 0.5)
        whole = builder.add(
            "floor", builder.add("add", builder.add("mul", arg, builder.const(scale)), self._number(halves))
        )
        return builder.add("div", whole, builder.const(scale))

    def _number(self, numbers: Numbers) -> int:
        column = np.ravel(numbers)
        if (column == column[0]).all():
            return self._builder.const(column[0])
        self._exact[step := self._builder.input()] = column
        return step
