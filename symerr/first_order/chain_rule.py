"""The one walk that gives a node its Jacobian, and with it a bound on what first order leaves out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.matrices import SMALL
from symerr.first_order.moments import are_rows_aligned, are_rows_independent, norm, norms
from symerr.first_order.sweep import Sweep
from symerr.graph.maps import LinearMap, Product, Selection, Sums, at, totals_by
from symerr.graph.node import Node
from symerr.graph.primitive import Expansion, Primitive
from symerr.graph.sources import Source
from symerr.primitives.elementwise import Operation, fused
from symerr.primitives.linear import Gather

_FEW_ROWS = 4
_LARGEST_KEPT = 100  # a running sum would otherwise keep a Jacobian as long as itself at every step


@dataclass(slots=True)
class FirstOrder:
    """The bounds are for each row, or one for all. They are NaN or infinite where none is known."""

    jacobian: Jacobian
    remainder: Numbers = 0.0  # on what first order leaves out when the sources move by their u
    scatter: Numbers = 0.0  # on how much that varies, which is far less in a sum of many independent rows
    known_u: Numbers | None = None

    @property
    def u(self) -> Numbers:
        """To first order: a float for a result of one row, and else a flat array or a float for all rows."""
        if self.known_u is None:
            self.known_u = norm(self.jacobian) if self.jacobian.rows == 1 else norms(self.jacobian)
        return self.known_u


class _Step(NamedTuple):
    needs: Sequence[Node]
    finish: Callable[[list[FirstOrder]], FirstOrder]


def jacobian(node: Node) -> Jacobian:
    return first_order(node).jacobian


def known(node: Node) -> FirstOrder | None:
    if isinstance(source := node.origin, Source):
        u = source.u
        return FirstOrder(Jacobian.of(source), 0.0, 0.0, u if isinstance(u, float) else u.ravel())
    return node.notes.first_order if node.notes else None


def first_order(root: Node) -> FirstOrder:
    """It is kept for the root, and for what scalars are taken from. Any other is dropped after its last use."""
    if found := known(root):
        return found
    first = _step(root, {})
    if not first.needs or all(map(_is_ready, first.needs)):  # the usual case needs no plan
        beneath = list(map(first_order, first.needs))
        found = root.noted().first_order = _quietly(first.finish, beneath) if beneath else first.finish(beneath)
        for need in first.needs:
            _release(need, {})
        return found
    steps = _planned(root, first)
    uses = Counter([need for step in steps.values() for need in step.needs])
    kept = {root, *(need for node, step in steps.items() if not node.shape for need in step.needs)}
    held: dict[Node, FirstOrder] = {}
    with np.errstate(all="ignore"):
        for node, (needs, finish) in steps.items():
            held[node] = finish([held.get(need) or first_order(need) for need in needs])
            if node in kept:
                node.noted().first_order = held[node]
            for need in needs:
                uses[need] -= 1
                if not uses[need]:
                    _release(need, held)
    return held[root]


def _release(node: Node, held: dict[Node, FirstOrder]) -> None:
    held.pop(node, None)
    notes = node.notes
    if notes and notes.first_order and not node.shape and len(notes.first_order.jacobian.shared) > _LARGEST_KEPT:
        notes.first_order = None


@np.errstate(all="ignore")
def _quietly(finish: Callable[[list[FirstOrder]], FirstOrder], beneath: list[FirstOrder]) -> FirstOrder:
    return finish(beneath)


def _planned(root: Node, first: _Step) -> dict[Node, _Step]:
    """A step for each node whose Jacobian must be found, after those that it needs."""
    steps: dict[Node, _Step] = {}
    pending: list[tuple[Node, _Step | None]] = [(root, first), *[(need, None) for need in reversed(first.needs)]]
    while pending:
        node, step = pending.pop()
        if step:
            steps[node] = step
        elif node not in steps and not _is_ready(node):
            step = _step(node, steps)
            pending += [(node, step), *[(need, None) for need in reversed(step.needs)]]
    return steps


def _is_known(node: Node) -> bool:
    return bool(node.notes and node.notes.first_order)


def _is_ready(node: Node) -> bool:
    return isinstance(node.origin, Source) or _is_known(node)


def _step(node: Node, planned: dict[Node, _Step]) -> _Step:
    args: Sequence[Node]
    origin = node.origin
    assert isinstance(origin, Primitive)
    if not isinstance(origin, Operation):
        args = node.arguments
    elif type(node.value) is float and (sweep := Sweep(node, planned)).is_reliable:
        return _swept(sweep)
    else:
        origin, args = fused(node, lambda each: each in planned or _is_known(each))
    return _Step(args, partial(_expanded, node, origin, args))


def _radius(found: FirstOrder, rows: Index | None = None) -> Numbers:
    return at(found.u, rows) if _is_zero(found.scatter) else at(found.u, rows) + at(found.scatter, rows)


def _is_zero(bound: Numbers) -> bool:
    return isinstance(bound, float) and bound == 0


def _expanded(node: Node, origin: Primitive, args: Sequence[Node], beneath: list[FirstOrder]) -> FirstOrder:
    varying = tuple([bool(found.jacobian) for found in beneath])
    if args and not any(varying):
        return FirstOrder(Jacobian(node.size))
    is_linear = origin.is_linear_in(varying)
    radii: list[Numbers | None] = [None] * len(args)
    for position, (arg, found) in enumerate(zip(args, beneath)):
        if varying[position]:
            at_hand = found.known_u if isinstance(found.known_u, float) and found.known_u else 1.0
            radius = at_hand if is_linear else _radius(found)
            radii[position] = radius if isinstance(radius, float) else radius.reshape(arg.shape)
    expansion = origin.expansion(node.value, [arg.value for arg in args], radii)
    return _chained(node.size, Expansion(expansion.slopes) if is_linear else expansion, beneath)


def _chained(rows: int, expansion: Expansion, beneath: list[FirstOrder]) -> FirstOrder:
    parts = [(step, found) for step, found in zip(expansion.slopes, beneath) if step and found.jacobian]
    remainder = expansion.remainder
    scatter = remainder if expansion.scatter is None else expansion.scatter
    if expansion.apart is not None and all([are_rows_independent(found.jacobian) for _, found in parts]):
        remainder, scatter = expansion.apart()
    for step, found in parts:
        if not _is_zero(found.remainder):
            remainder = remainder + _carried(step.with_entries(np.abs), found.remainder)
        if _is_zero(found.scatter):
            continue
        if isinstance(step, Selection) or not are_rows_aligned(found.jacobian):
            scatter = scatter + _carried(step.with_entries(np.abs), found.scatter)
        else:  # independent rows add in quadrature
            size = float(np.fmax.reduce(np.ravel(found.scatter), initial=0.0)) or 1.0
            scatter = scatter + size * np.sqrt(_carried(step.with_entries(np.square), (found.scatter / size) ** 2))
    if rows == 1:
        remainder, scatter = (bound if isinstance(bound, float) else bound.item() for bound in (remainder, scatter))
    return FirstOrder(Jacobian.total(rows, [(step, found.jacobian) for step, found in parts]), remainder, scatter)


def _carried(step: LinearMap, bounds: Numbers) -> Array:
    if isinstance(step, Selection):
        return step.weights * at(bounds, step.picks) * np.ones(step.shape[0])
    return step.dot(np.broadcast_to(bounds, step.shape[1])[:, None])[:, 0]


def _of_sources(sweep: Sweep, radii: dict[Node, float]) -> FirstOrder:
    remainder = 0.0 if sweep.is_linear else sweep.remainder(radii)
    return FirstOrder(Jacobian(1, sweep.weights), remainder, remainder)


def _swept(sweep: Sweep) -> _Step:
    """Single rows are taken from their column all at once, since a loop may have taken very many."""
    if not sweep.ends:
        return _Step((), lambda _: _of_sources(sweep, {}))
    taken: dict[Node, list[tuple[Node, int]]] = {}
    for end in sweep.ends:
        column, row = (end.arguments[0], end.origin.rows) if isinstance(end.origin, Gather) else (end, 0)
        taken.setdefault(column, []).append((end, int(row)))

    def finish(beneath: list[FirstOrder]) -> FirstOrder:
        slopes: list[LinearMap] = [Selection((1, 1))]
        radii: dict[Node, float] = {}
        parts: list[FirstOrder] = []
        for (column, ends), found in zip(taken.items(), beneath):
            adjoints, rows = np.array([sweep.ends[end] for end, _ in ends]), np.array([row for _, row in ends])
            if len(ends) > 1 and column.size <= SMALL:
                steps: list[LinearMap] = [Sums((1, column.size), totals_by(rows, adjoints, column.size))]
            elif len(ends) <= _FEW_ROWS:
                picks = np.split(rows, rows.size) if column.shape else [None]
                steps = [Selection((1, column.size), *each) for each in zip(adjoints.tolist(), picks)]
            else:
                steps = [Product(Sums((1, rows.size), adjoints), Selection((rows.size, column.size), 1.0, rows))]
            slopes += steps
            parts += [found] * len(steps)
            if not sweep.is_linear:
                radii.update(zip([end for end, _ in ends], np.full(rows.size, _radius(found, rows)).tolist()))
        own = _of_sources(sweep, radii)
        return _chained(1, Expansion(slopes, own.remainder), [FirstOrder(own.jacobian), *parts])

    return _Step(list(taken), finish)
