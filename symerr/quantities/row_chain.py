"""The chain rule for an array: its row-by-row operations as one kernel, over the sensitivities of their leaves."""

from collections.abc import Generator
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from symerr.algebra.derivatives import is_linear
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.graph.sources import new_source
from symerr.kernels.operations import HUGE, Numbers
from symerr.kernels.rows import flat
from symerr.quantities.blind import LINEAR, METHODS, Spread, is_doubtful, method_of, stand_in_name, unblind
from symerr.quantities.flatten import flatten_rows
from symerr.quantities.graph import Node
from symerr.quantities.moments import are_independent, norm, row_correlations, shared_factor
from symerr.quantities.rows import gathered, propagate_rows
from symerr.quantities.sensitivity import Path, Sensitivity
from symerr.sampling.distributions import factor_of

_LARGEST_FACTOR = 64  # in cells, of the covariance of scalars that a kernel takes in


def settle_rows(root: Node, need_sensitivity: bool) -> Generator[Node, Sensitivity, Any]:
    """Yields each leaf whose sensitivity it needs, and returns the u, its method and, if needed, the sensitivity."""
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
        return u, max(how, *map(method_of, uncertain.values()), key=METHODS.index), None

    if not need_sensitivity and (apart := _made_independent(program, values, us, uncertain)):
        _, u, how, _ = propagate_rows(*apart, shape, warn=False)
        if how == LINEAR and not np.isnan(u).any():
            return u, max(map(method_of, uncertain.values()), key=METHODS.index), None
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
    return u.reshape(shape), method_of(found), found


def _made_independent(
    program: Program, values: list[Numbers], us: dict[int, Numbers], uncertain: dict[int, Sensitivity]
) -> tuple[Program, list[Numbers], dict[int, Numbers]] | None:
    """If only a few scalars are correlated, as a fit's parameters are, the same job on independent inputs."""
    scalars = [at for at, found in uncertain.items() if type(values[at]) is float and not found.per_row]
    together = Sensitivity({source: 1.0 for at in scalars for source in uncertain[at].shared})
    others = {at: us[at] for at in uncertain if at not in scalars}
    if len(scalars) * len(together.shared) > _LARGEST_FACTOR or not all([0 < us[at] < HUGE for at in scalars]):
        return None
    if not are_independent([together, *(uncertain[at] for at in others)]):
        return None
    factor = shared_factor([uncertain[at] for at in scalars], [1] * len(scalars))
    count = factor.shape[1]
    given = [*values, *[0.0] * count, *factor.ravel().tolist()]
    variables = dict.fromkeys(range(len(values), len(values) + count), 1.0)
    return _mixing(program, tuple(scalars), count), given, others | variables


@lru_cache(maxsize=64)
def _mixing(program: Program, scalars: tuple[int, ...], count: int) -> Program:
    """From the inputs, `count` variables z and a matrix F: the program with F·z added to these inputs."""
    builder = FoldingBuilder()
    inputs, variables = builder.inputs(program.arity), builder.inputs(count)
    factor = {at: builder.inputs(count) for at in scalars}
    moved = [builder.total([at, *map(partial(builder.add, "mul"), factor.get(at, ()), variables)]) for at in inputs]
    return builder.finish([*inputs, *variables, *chain(*factor.values())], builder.inline(program, moved))


def _all_us(us: dict[int, Numbers], leaves: list[Node]) -> list[Numbers]:
    return [us.get(position, 0.0) for position in range(len(leaves))]


def _with_stand_in(found: Sensitivity, u: Numbers, rows: Numbers, how: str, leaves: list[Node]) -> Sensitivity:
    """Blind rows move independently if all their inputs do; otherwise together, which errs on the large side."""
    blind = np.zeros(u.size, dtype=bool)
    blind[rows] = True
    apart = not found.shared and all(path.rows is None and path.mix is None for path in found.per_row)
    name = stand_in_name([leaf._origin for leaf in leaves])
    source = new_source(np.zeros(u.size) if apart else 0.0, 1.0, method=how, name=name)
    replaced = found.mapped(lambda weight: np.where(blind, 0.0, weight))
    replaced.add(Sensitivity({}, {Path(source): 1.0}) if apart else Sensitivity({source: 1.0}), np.where(blind, u, 0.0))
    return replaced
