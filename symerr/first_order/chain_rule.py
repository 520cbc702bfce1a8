"""The one walk that gives a node its Jacobian, and with it a bound on what first order leaves out."""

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

_FEW_ROWS = 4  # so many are taken one by one, which needs no pass over their column
_SHORT_COLUMN = 64  # rows; a sum of no more gains little from a tighter bound
_LARGEST_KEPT = 100  # a running sum would otherwise keep a Jacobian as long as itself at every step


@dataclass(slots=True)
class FirstOrder:
    """The bounds are for each row, or one for all. They are NaN or infinite where none is known."""

    jacobian: Jacobian
    remainder: Numbers = 0.0  # on what first order leaves out when the sources move by their u
    scatter: Numbers = 0.0  # on how much that varies, which is far less in a sum of many independent rows
    known_u: Numbers | None = None
    own_scatter: Callable[[], Numbers] | None = None  # the part of it that is independent from row to row

    @property
    def u(self) -> Numbers:
        """To first order: a float for a result of one row, and else a flat array or a float for all rows."""
        if self.known_u is None:
            self.known_u = norm(self.jacobian) if self.jacobian.rows == 1 else norms(self.jacobian)
        return self.known_u

    def radius(self, rows: Index | None = None) -> Numbers:
        """How far these rows move. A few of a long column do not pay for the u of all."""
        are_few = rows is not None and self.known_u is None and self.jacobian.rows > max(SMALL, 2 * rows.size)
        u = norms(self.jacobian.take(rows)) if rows is not None and are_few else at(self.u, rows)
        return u if _is_zero(self.scatter) else u + at(self.scatter, rows)


class _Step(NamedTuple):
    needs: Sequence[Node]
    finish: Callable[[list[FirstOrder]], FirstOrder]
    kept: Sequence[Node] = ()  # what scalars are taken from, since more are likely to be


def jacobian(node: Node) -> Jacobian:
    return first_order(node).jacobian


def first_order(root: Node) -> FirstOrder:
    """It is kept for the root, and for what scalars are taken from. Any other is dropped after its last use."""
    if isinstance(source := root.origin, Source):
        u = source.u
        return FirstOrder(Jacobian.of(source), 0.0, 0.0, u if isinstance(u, float) else u.ravel())
    if root.notes and root.notes.first_order:
        known: FirstOrder = root.notes.first_order
        return known
    first = _step(root, {})
    if not first.needs:  # a formula of scalar sources, which is the usual case
        found = root.noted().first_order = first.finish([])
        return found
    steps = _planned(root, first)
    last_user = {need: node for node, step in steps.items() for need in step.needs}
    kept = {root, *(need for step in steps.values() for need in step.kept)}
    held: dict[Node, FirstOrder] = {}
    with np.errstate(all="ignore"):
        for node, (needs, finish, _) in steps.items():
            held[node] = finish([held.get(need) or first_order(need) for need in needs])
            if node in kept:
                node.noted().first_order = held[node]
            for need in needs:
                if last_user[need] is node:
                    held.pop(need, None)
                    if not need.shape and _is_known(need) and len(jacobian(need).shared) > _LARGEST_KEPT:
                        need.noted().first_order = None
    return held[root]


def _planned(root: Node, first: _Step) -> dict[Node, _Step]:
    """A step for each node whose Jacobian must be found, after those that it needs."""
    steps: dict[Node, _Step] = {}
    pending: list[tuple[Node, _Step | None]] = [(root, first), *[(need, None) for need in reversed(first.needs)]]
    while pending:
        node, step = pending.pop()
        if step:
            steps[node] = step
        elif not (node in steps or isinstance(node.origin, Source) or _is_known(node)):
            step = _step(node, steps)
            pending += [(node, step), *[(need, None) for need in reversed(step.needs)]]
    return steps


def _is_known(node: Node) -> bool:
    return bool(node.notes and node.notes.first_order)


def _is_zero(bound: Numbers) -> bool:
    return isinstance(bound, float) and bound == 0


def _taken(node: Node) -> tuple[Node, Index | None]:
    """The column from which it is taken, and its rows there; so that they need no Jacobian of their own."""
    if isinstance(node.origin, Gather) and not _is_known(node):
        return node.arguments[0], np.ravel(node.origin.rows)
    return node, None


def _step(node: Node, planned: dict[Node, _Step]) -> _Step:
    args: Sequence[Node]
    origin = node.origin
    assert isinstance(origin, Primitive)
    if not isinstance(origin, Operation):
        needs = args = node.arguments
        picks: Sequence[Index | None] = [None] * len(args)
    elif type(node.value) is float and (sweep := Sweep(node, planned)).is_reliable:
        return _swept(sweep)
    else:
        origin, args = fused(node, lambda each: each in planned or _is_known(each))
        needs, picks = zip(*map(_taken, args)) if args else ((), ())
    kept = [need for need, arg in zip(needs, args) if not arg.shape and need.shape] if node.shape else needs
    return _Step(needs, partial(_expanded, node, origin, args, picks), kept)


def _expanded(
    node: Node, origin: Primitive, args: Sequence[Node], picks: Sequence[Index | None], beneath: list[FirstOrder]
) -> FirstOrder:
    """Each argument is these `picks` of the rows `beneath` it, or all."""
    varying = tuple([bool(found.jacobian) for found in beneath])
    if args and not any(varying):
        return FirstOrder(Jacobian(node.size))
    is_linear, values = origin.is_linear_in(varying), [arg.value for arg in args]
    radii: list[Numbers | None] = [None] * len(args)
    for position, (arg, rows, found) in enumerate(zip(args, picks, beneath)):
        if varying[position]:
            at_hand = found.known_u if isinstance(found.known_u, float) and found.known_u else 1.0
            radius = at_hand if is_linear else found.radius(rows)
            radii[position] = radius if isinstance(radius, float) else radius.reshape(arg.shape)[()]
    expansion = origin.expansion(node.value, values, radii)
    slopes = [
        step if step is None or rows is None else step.of_rows(rows, found.jacobian.rows)
        for step, rows, found in zip(expansion.slopes, picks, beneath)
    ]
    result = _chained(node.size, Expansion(slopes) if is_linear else expansion._replace(slopes=slopes), beneath)
    if isinstance(origin, Operation) and not is_linear and node.size > _SHORT_COLUMN:
        are_own = [
            rows is None and arg.shape == node.shape and are_rows_aligned(found.jacobian)
            for arg, rows, found in zip(args, picks, beneath)
        ]
        result.own_scatter = partial(origin.own_remainder, node.value, values, radii, are_own)
    return result


def _chained(rows: int, expansion: Expansion, beneath: list[FirstOrder]) -> FirstOrder:
    parts = [(step, found) for step, found in zip(expansion.slopes, beneath) if step and found.jacobian]
    remainder = expansion.remainder
    scatter = remainder if expansion.scatter is None else expansion.scatter
    if expansion.apart is not None and all([are_rows_independent(found.jacobian) for _, found in parts]):
        remainder, scatter = expansion.apart()
    for step, found in parts:
        if not _is_zero(found.remainder):
            remainder = remainder + _carried(step, np.abs, found.remainder)
        if not _is_zero(found.scatter):
            scatter = scatter + _carried_scatter(step, found)
    if rows == 1:
        remainder, scatter = (bound if isinstance(bound, float) else bound.item() for bound in (remainder, scatter))
    return FirstOrder(Jacobian.total(rows, [(step, found.jacobian) for step, found in parts]), remainder, scatter)


def _carried(step: LinearMap, change: np.ufunc, bounds: Numbers) -> Array:
    """The map, with its entries changed so, on these bounds."""
    return step.with_entries(change).dot(np.broadcast_to(bounds, step.shape[1])[:, None])[:, 0]


def _carried_scatter(step: LinearMap, found: FirstOrder) -> Array:
    """What is independent from row to row adds in quadrature, as most of (x - mean(x))**2 does."""
    is_aligned = are_rows_aligned(found.jacobian)
    if isinstance(step, Selection) or not (is_aligned or found.own_scatter):
        return _carried(step, np.abs, found.scatter)
    own = found.own_scatter() if found.own_scatter and not is_aligned else found.scatter
    size = float(np.fmax.reduce(np.ravel(own), initial=0.0)) or 1.0
    total = size * np.sqrt(_carried(step, np.square, (own / size) ** 2))
    return total if is_aligned else total + _carried(step, np.abs, np.abs(found.scatter - own))


def _of_sources(sweep: Sweep) -> FirstOrder:
    remainder = 0.0 if sweep.is_linear else sweep.remainder()
    return FirstOrder(Jacobian(1, sweep.weights), remainder, remainder)


def _swept(sweep: Sweep) -> _Step:
    """Single rows are taken from their column all at once, since a loop may have taken very many."""
    if not sweep.ends:
        return _Step((), lambda _: _of_sources(sweep))
    taken: dict[Node, list[tuple[Node, int]]] = {}
    for end in sweep.ends:
        column, row = (end.arguments[0], end.origin.rows) if isinstance(end.origin, Gather) else (end, 0)
        taken.setdefault(column, []).append((end, int(row)))

    def finish(beneath: list[FirstOrder]) -> FirstOrder:
        slopes: list[LinearMap] = [Selection((1, 1))]
        parts: list[FirstOrder] = []
        for (column, ends), found in zip(taken.items(), beneath):
            adjoints, rows = np.array([sweep.ends[end] for end, _ in ends]), np.array([row for _, row in ends])
            if len(ends) > 1 and column.size <= SMALL:
                slopes += [Sums((1, column.size), totals_by(rows, adjoints, column.size))]
            elif len(ends) <= _FEW_ROWS:
                picks = rows[:, None] if column.shape else [None]
                slopes += [Selection((1, column.size), *each) for each in zip(adjoints.tolist(), picks)]
            else:
                slopes += [Product(Sums((1, rows.size), adjoints), Selection((rows.size, column.size), 1.0, rows))]
            parts += [found] * (len(slopes) - 1 - len(parts))
            if not sweep.is_linear:
                for (end, _), radius in zip(ends, np.full(rows.size, found.radius(rows)).tolist()):
                    end.radius = radius
        own = _of_sources(sweep)
        return _chained(1, Expansion(slopes, own.remainder), [FirstOrder(own.jacobian), *parts])

    return _Step(list(taken), finish, list(taken))
