"""A node's u and its sensitivity to its sources, each worked out when first asked for."""

import math
from collections.abc import Generator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from symerr.algebra.derivatives import is_linear
from symerr.errors import SymerrError
from symerr.kernels.careful import expand
from symerr.kernels.operations import LEAST_RATIO, LEAST_VARIANCE, MOST_RATIO, Numbers
from symerr.kernels.rows import flat
from symerr.quantities.blind import LINEAR, METHODS, Spread, edge_error, is_doubtful, unblind
from symerr.quantities.distributions import factor_of
from symerr.quantities.flatten import MOST_ROWS_WRITTEN_OUT, flatten_rows, flatten_scalars, values_and_us
from symerr.quantities.graph import UNBUILT, Node, Notes, Operation, Pick, Reduction, ancestry
from symerr.quantities.moments import are_independent, covariance_matrix, norm, row_correlations
from symerr.quantities.rows import gathered, propagate_rows
from symerr.quantities.sensitivity import Path, Sensitivity
from symerr.quantities.sources import Source, new_source

_LEAST_U, _LOW, _HIGH = (math.sqrt(limit) for limit in (LEAST_VARIANCE, LEAST_RATIO, MOST_RATIO))
_value_of = attrgetter("_value")
_HUGE = 1e145
_LARGEST_KEPT = 100  # a running sum would otherwise keep a sensitivity as long as itself at every step

# A calculation yields each node whose sensitivity it needs and is sent that, so a long chain needs no recursion.
Work = Generator[Node, Sensitivity, Any]


def uncertainty(node: Node) -> Numbers:
    if node._u is None:
        _drive(_settle(node, need_sensitivity=False))
    return node._u


def method(node: Node) -> str:
    uncertainty(node)
    notes = node._notes
    return LINEAR if notes is None or notes is UNBUILT else notes.method


def sensitivity(node: Node) -> Sensitivity:
    """To first order; where that is blind, a stand-in source carries the u that was found in its place."""
    return _known(node) or _drive(_settle(node, need_sensitivity=True))


def _known(node: Node) -> Sensitivity | None:
    if type(node._origin) is Source:
        return Sensitivity.of(node._origin)
    notes = node._notes
    return None if notes is None or notes is UNBUILT else notes.sensitivity


def _drive(work: Work) -> Any:
    stack: list[Work] = [work]
    answer: Any = None
    while stack:
        try:
            needed = stack[-1].send(answer)
        except StopIteration as finished:
            stack.pop()
            answer = finished.value
        else:
            if (answer := _known(needed)) is None:
                stack.append(_settle(needed, need_sensitivity=True))
    return answer


def _settle(node: Node, need_sensitivity: bool) -> Work:
    if type(node._origin) is not Operation:
        found = yield from _rearranged(node)
        u, how = norm(found), _method_of(found)
        if how != LINEAR and type(node._value) is float:
            u, how, found = _careful_scalar(node, MOST_ROWS_WRITTEN_OUT)
    elif type(node._value) is float:
        u, how, found = yield from _scalar(node)
    else:
        u, how, found = yield from _rows(node, need_sensitivity)
    if type(node._value) is float:
        if not math.isfinite(u):
            raise SymerrError("this result has no uncertainty: that of a row is missing, or it is too large to hold")
    elif np.shape(u) != node.shape:
        u = np.where(np.isnan(node._value), np.nan, np.reshape(u, node.shape) if np.ndim(u) else u)
    node._notes = Notes(how, found)
    if node._u is None:
        node._u = u
    return found


def _method_of(found: Sensitivity) -> str:
    how = LINEAR
    for source in found.sources() if found.per_row else found.shared:
        how = how if source.method == LINEAR else source.method
    return how


def _rearranged(node: Node) -> Work:
    origin, args = node._origin, node.arguments
    if type(origin) is Pick:
        return (yield args[0]).take(origin.rows)
    if type(origin) is Reduction:
        return (yield args[0]).reduced(args[0]._value.size, origin.weights, origin.groups, np.size(node._value))
    stacked = Sensitivity()
    for row, arg in enumerate(args):
        stacked.add((yield arg), np.arange(len(args)) == row)
    return stacked


def _is_open(node: Node) -> bool:
    """Whether a sweep goes through this scalar, for want of a first-order sensitivity that it could use."""
    notes = node._notes
    return type(node._origin) is Operation and (
        notes is None or notes is UNBUILT or notes.sensitivity is None or notes.method != LINEAR
    )


def _scalar(root: Node) -> Work:
    """One reverse sweep in plain floats; the careful route only if its answer is in doubt."""
    found = Sensitivity()
    shared, adjoints, reliable = found.shared, {root: 1.0}, True
    swept: set[Node] = set()

    def descend(node: Node) -> bool:
        if through := _is_open(node):
            swept.add(node)
        return through

    for node in reversed(ancestry([root], descend)):
        origin, adjoint = node._origin, adjoints.get(node, 0.0)
        if not -_HUGE < node._value < _HUGE:  # a slope by it may have underflowed
            reliable = False
        if node in swept:
            args = node._args
            try:
                slopes = origin.slopes_of(*map(_value_of, args))
            except (ArithmeticError, ValueError):
                slopes, reliable = (), False
            for arg, slope in zip(args, slopes):
                adjoints[arg] = adjoints.get(arg, 0.0) + adjoint * slope
        elif type(origin) is Source:
            if origin.u:
                shared[origin] = shared.get(origin, 0.0) + adjoint * origin.u
        elif node._args:
            known = yield node
            found.add(known, adjoint)
            if len(known.shared) > _LARGEST_KEPT and type(origin) is Operation:
                node._notes = Notes(node._notes.method)
    if found.per_row:
        found = found.compacted()
    if _method_of(found) != LINEAR:  # stand-ins know nothing of one another, so go back to the rows behind them
        return _careful_scalar(root, MOST_ROWS_WRITTEN_OUT)
    u, size = norm(found), abs(root._value)
    if reliable and (size * _LOW + _LEAST_U < u < size * _HIGH or not (shared or found.per_row)):
        return u, LINEAR, found
    if reliable and _LEAST_U < u < math.inf and all(node._origin.is_linear for node in swept):
        return u, LINEAR, found
    return _careful_scalar(root, 0)


def _careful_scalar(root: Node, most_rows: int) -> tuple[float, str, Sensitivity]:
    program, leaves, _ = flatten_scalars([root], sensitivity, most_rows)
    if not leaves:
        return 0.0, LINEAR, Sensitivity()
    values, us = values_and_us(leaves)
    standardised = [leaf.sensitivity.mapped(lambda weight, u=leaf.u: weight / u) for leaf in leaves]
    found = Sensitivity()
    for each, component in zip(standardised, expand(program, values, us).components[:, 0].tolist()):
        found.add(each, component)
    found = found.compacted()
    linear = norm(found)
    if is_linear(program, range(program.arity)) or linear == math.inf:
        return linear, _method_of(found), found
    spread = Spread(values, us, [leaf.shape[0] for leaf in leaves])
    if not are_independent(standardised):
        spread = spread._replace(factor=factor_of(covariance_matrix(standardised, [1] * len(leaves)))[None])
    (u,), (used,) = unblind(program, spread, np.array([root._value]), np.array([linear]))
    if math.isnan(u):
        raise edge_error(program, spread, [leaf.name for leaf in leaves])
    if used:
        found = Sensitivity.of(new_source(0.0, float(u), method=METHODS[used], name=_stand_in_name(leaves)))
    return float(u), _method_of(found), found if u else found.mapped(lambda weight: 0.0 if weight != weight else weight)


def _stand_in_name(inputs: Sequence[Any]) -> str:
    return f"higher order in {', '.join(each.name for each in inputs[:4] if each.name) or 'the inputs'}"


def _rows(root: Node, need_sensitivity: bool) -> Work:
    program, leaves = flatten_rows(root)
    shape, values = root.shape, [leaf._value for leaf in leaves]
    uncertain: dict[int, Sensitivity] = {}
    for position, leaf in enumerate(leaves):
        if (each := (yield leaf)).sources():
            uncertain[position] = each
    if not uncertain:
        return 0.0, LINEAR, Sensitivity()
    us = {position: leaves[position]._u for position in uncertain}
    distributions = [getattr(leaf._origin, "distribution", "normal") for leaf in leaves]
    independent = are_independent(list(uncertain.values()))
    if independent and not need_sensitivity:
        _, u, how, _ = propagate_rows(program, values, us, shape, distributions=distributions, warn=False)
        return u, max(how, *map(_method_of, uncertain.values()), key=METHODS.index), None

    components = propagate_rows(program, values, us, shape, with_components=True, warn=False).components
    found, standardised = Sensitivity(), [Sensitivity() for _ in leaves]
    with np.errstate(all="ignore"):
        for (position, each), component in zip(uncertain.items(), components):
            scale = us[position] if type(us[position]) is float else us[position].ravel()
            standardised[position] = each.divided(scale).broadcast(leaves[position].shape, shape)
            found.add(standardised[position], component.ravel())
    value = root._value.ravel()
    u = np.where(np.isnan(value), np.nan, norm(found))
    rows = np.flatnonzero(is_doubtful(program, value, u) & ~np.isnan(value))
    if rows.size and not is_linear(program, list(uncertain)):
        given = [gathered([flat(column, shape) for column in part], rows) for part in (values, _all_us(us, leaves))]
        factor = None if independent else factor_of(row_correlations([s.take(rows) for s in standardised], rows.size))
        u[rows], used = unblind(program, Spread(given[0], given[1], distributions, factor), value[rows], u[rows])
        if used.any():
            found = _with_stand_in(found, u, rows[used > 0], METHODS[used.max()], [leaves[at] for at in uncertain])
    return u.reshape(shape), _method_of(found), found


def _all_us(us: dict[int, Numbers], leaves: list[Node]) -> list[Numbers]:
    return [us.get(position, 0.0) for position in range(len(leaves))]


def _with_stand_in(found: Sensitivity, u: Numbers, rows: Numbers, how: str, leaves: list[Node]) -> Sensitivity:
    """Blind rows move independently if all their inputs do; otherwise together, which errs on the large side."""
    blind = np.zeros(u.size, dtype=bool)
    blind[rows] = True
    apart = not found.shared and all(path.rows is None and path.mix is None for path in found.per_row)
    name = _stand_in_name([leaf._origin for leaf in leaves])
    source = new_source(np.zeros(u.size) if apart else 0.0, 1.0, method=how, name=name)
    replaced = found.mapped(lambda weight: np.where(blind, 0.0, weight))
    replaced.add(Sensitivity({}, {Path(source): 1.0}) if apart else Sensitivity({source: 1.0}), np.where(blind, u, 0.0))
    return replaced
