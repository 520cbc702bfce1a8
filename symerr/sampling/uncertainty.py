"""A result's u: to first order, with a second look at the rows whose bound does not vouch for that."""

import math
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from symerr.algebra.solver_errors import MOST_ERROR, error_program
from symerr.arrays import Array, Index, Mask, Numbers, Shape
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import first_order
from symerr.first_order.solver_errors import solver_errors
from symerr.graph.node import LINEAR, Node
from symerr.graph.sources import Source, require_known_correlations
from symerr.graph.walk import ancestry, rebuilt, sources_of
from symerr.kernels.failures import FailedRows, report
from symerr.kernels.operations import stacked
from symerr.kernels.propagating import NO_ROWS, Propagated, gathered, propagate_rows
from symerr.kernels.rows import flat
from symerr.kernels.variance import MOST_REMAINDER
from symerr.primitives.elementwise import Operation, fused
from symerr.sampling.lost_curvature import cancels_with_a_table, require_second_look_unaffected
from symerr.sampling.row_models import FormulaModel, RowModel, row_models
from symerr.sampling.second_look import METHODS, Looked, Method, edge_error, second_look
from symerr.sampling.shapes import NORMAL
from symerr.sampling.zero_counts import where_exact

_ONLY_ROW = np.zeros(1, dtype=np.intp)
_AT_THE_EDGE = "its input is at the edge of the domain, so it has no uncertainty"


def uncertainty(node: Node) -> Numbers:
    """A float, or an array shaped like the value. For a source it may be one float for all rows."""
    if node.known_u is None:
        if type(node.value) is float:
            node.known_u = _of_scalar(node)
        else:
            settle(node, _by_one_kernel(node) or _by_the_chain_rule(node))
    assert node.known_u is not None
    return node.known_u


def method(node: Node) -> str:
    uncertainty(node)
    return node.notes.method if node.notes else LINEAR


def _of_scalar(node: Node) -> float:
    if node.value != node.value:
        return math.nan
    found = first_order(node)
    u = float(found.u)
    if u != u and _has_unknown_u(node):
        return u
    if not u and (alone := where_exact(node)) is not node and (spread := _of_scalar(alone)):
        node.noted().method = METHODS[Method.MONTE_CARLO]
        return spread
    if not found.scatter <= MOST_REMAINDER * u and u != math.inf and not cancels_with_a_table(node, _ONLY_ROW).item():
        ((_, model),) = row_models(node, _ONLY_ROW, with_dof=False)
        looked = second_look(model, np.array([u]), np.array([found.scatter]))
        if looked.methods[0] == Method.OUTSIDE:
            raise edge_error(model)
        _add_solver_errors(looked.u, looked.methods, node.value, solver_errors(node))
        require_second_look_unaffected(node, _ONLY_ROW, looked)
        u = looked.u.item()
        _note(node, looked)
    if not math.isfinite(u):
        raise SymerrError("this result has no uncertainty: that of a row is missing, or it is too large to hold")
    return u


def _has_unknown_u(node: Node) -> bool:
    """Whether a u of NaN reaches it, rather than only a slope that has no value."""
    if not any([np.isnan(source.u).any() for source in sources_of(ancestry([node]))]):
        return False
    return not math.isnan(first_order(rebuilt([node], _with_known_u)[0]).u)


def _with_known_u(node: Node) -> Node | None:
    if isinstance(source := node.origin, Source) and np.isnan(source.u).any():
        u = np.nan_to_num(source.u, nan=1.0)
        return node.of(source.replaced(u=u if np.ndim(u) else float(u)))
    return None


def independent_sources(args: Sequence[Node]) -> dict[int, Numbers] | None:
    """The u of each uncertain argument by position, if every argument is a source and no two are related."""
    us: dict[int, Numbers] = {}
    owners, observed = set(), []
    for position, arg in enumerate(args):
        if type(source := arg.origin) is not Source or source.extract:
            return None
        if type(source.u) is not float or source.u:
            us[position] = source.u
            owners.add(source.owner)
            observed += [source] * (source.observed is not None)
    if len(observed) > 1:
        require_known_correlations(observed)
    return us if len(owners) == len(us) else None


def _by_one_kernel(node: Node) -> Propagated | None:
    """Row-by-row work on independent inputs needs no Jacobian."""
    if not isinstance(node.origin, Operation):
        return None
    operation, leaves = fused(node, lambda each: False)
    if not (us := independent_sources(leaves)):
        return None
    return propagate_rows(operation.program, [leaf.value for leaf in leaves], us, node.shape, warn=False)


def _by_the_chain_rule(node: Node) -> Propagated:
    found, value = first_order(node), np.asarray(node.value)
    u = found.u + 0 * value.ravel()
    if isinstance(found.scatter, float) and not found.scatter:
        return Propagated(value, u.reshape(value.shape), NO_ROWS, u[:0])
    doubtful = np.flatnonzero(~(found.scatter <= MOST_REMAINDER * u) & ~np.isnan(value.ravel()))
    doubtful = doubtful[~cancels_with_a_table(node, doubtful)] if doubtful.size else doubtful
    return Propagated(value, u.reshape(value.shape), doubtful, (found.scatter + np.zeros(u.size))[doubtful])


def settle(node: Node, found: Propagated) -> None:
    """Give an array its u."""
    if found.doubtful.size:
        looked = _looked_again(found, row_models(node, found.doubtful, with_dof=False), solver_errors(node))
        require_second_look_unaffected(node, found.doubtful, looked._replace(u=looked.u[found.doubtful]))
        _note(node, looked)
    node.known_u = found.u


def evaluated(
    operation: Operation, values: Sequence[Numbers], us: dict[int, Numbers], shape: Shape
) -> tuple[Array, Array]:
    """The value and u for a caller's own arrays of normal inputs, of which nothing is copied or kept."""
    found = propagate_rows(operation.program, values, us, shape, unchecked_names=operation.input_names)
    if (rows := found.doubtful).size:
        centres = gathered([flat(value, shape) for value in values], rows)
        spreads = gathered([flat(us.get(position, 0.0), shape) for position in range(len(values))], rows)
        model = FormulaModel(operation, found.value.ravel()[rows], centres, spreads, [NORMAL] * len(values))
        errors = stacked(error_program(operation.program), values, shape).ravel() if operation.has_solver else None
        _looked_again(found, [(np.arange(rows.size), model)], errors)
    return found.value, found.u


def _looked_again(found: Propagated, models: Iterable[tuple[Index, RowModel]], errors: Array | None) -> Looked:
    """It mends `found.u` in place."""
    u, methods, trials = found.u.reshape(-1), np.zeros(found.doubtful.size, dtype=np.intp), []
    for own, model in models:
        rows = found.doubtful[own]
        u[rows], methods[own], count = second_look(model, u[rows], found.remainder[own])
        trials += [count] if count else []
    if errors is not None:
        rows = found.doubtful
        _add_solver_errors(looked := u[rows], methods, found.value.ravel()[rows], errors[rows])
        u[rows] = looked
    if (failed := found.doubtful[methods == Method.OUTSIDE]).size:
        report(FailedRows(failed.size, u.size, int(failed[0]), _AT_THE_EDGE))
    return Looked(u, methods, min(trials, default=0))


def _add_solver_errors(u: Array, methods: Index, values: Numbers, errors: Array | None) -> None:
    """In place, where so much has cancelled that they matter. What cancels exactly has none."""
    if errors is not None:
        rows = (errors > MOST_ERROR * u) & ((u > 0) | (np.abs(values) < errors)) & (values != 0)
        u[rows], methods[rows] = np.hypot(u, errors)[rows], Method.SOLVER


def _note(node: Node, looked: Looked) -> None:
    notes = node.noted()
    notes.method, notes.trials = METHODS[max(0, looked.methods.max())], looked.trials


def is_beyond_first_order(node: Node) -> Mask:
    """For each row, whether it has a u that is not its first-order one."""
    if method(node) == LINEAR:
        return np.zeros(node.size, dtype=bool)
    u = np.ravel(uncertainty(node))
    return cast(Mask, ~np.isclose(u, first_order(node).u, rtol=1e-9, atol=0) & ~np.isnan(u))


def beyond_first_order(node: Node) -> Numbers:
    """For each row, as a flat array or a float, the u that first order does not account for."""
    if method(node) == LINEAR:
        return 0.0
    u, first = np.ravel(uncertainty(node)), np.nan_to_num(first_order(node).u)
    with np.errstate(all="ignore"):
        excess = np.where(is_beyond_first_order(node) & (u > first), u * np.sqrt(1 - (first / u) ** 2), 0.0)
    return excess if node.shape else excess.item()
