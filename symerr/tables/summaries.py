"""The parts of a summary's u. Its rows are gone, so it keeps their dof, and the correlations among its own columns."""

import math
from collections.abc import Mapping

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.first_order.dof import effective_dof
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.matrices import factor_of
from symerr.first_order.moments import are_rows_independent, norms, row_correlations
from symerr.graph.sources import new_key
from symerr.tables.parts import Parts, Variable

# Each dof takes a column. Beyond 20, Student's t at 95% changes by about 1% from one of these to the next.
_DOF_KEPT = np.array([*range(1, 21), 24, 30, 40, 60, 100, 250, math.inf])


def summary_parts(own: Mapping[str, Jacobian]) -> dict[str, Parts | None]:
    """From each result's Jacobian by the table's rows. None for one whose groups depend on one another."""
    uncertain = {name: whole for name, whole in own.items() if whole}
    found: dict[str, Parts | None] = {name: {} for name in own}
    if not are_rows_independent(*uncertain.values()):
        return found | dict.fromkeys(uncertain)
    us = {name: norms(whole) for name, whole in uncertain.items()}
    dofs = {name: effective_dof(whole, us[name]) for name, whole in uncertain.items()}
    if (factor := _factor_of_correlations(uncertain, us)) is None:
        return found | {name: parts_with_dof(name, u, dofs[name]) for name, u in us.items()}
    first, least = next(iter(us)), np.fmin.reduce(np.broadcast_arrays(*dofs.values()))
    for count, (dof, rows) in enumerate(_by_dof(least).items()):
        pool = new_key() if dof < math.inf else None
        variables = [Variable(f"{first}.{count * len(us) + at + 1}", dof=dof, row_pool=pool) for at in range(len(us))]
        for position, (name, u) in enumerate(us.items()):
            parts: Parts = {variable: rows * u * factor[:, position, at] for at, variable in enumerate(variables)}
            found[name] = {**(found[name] or {}), **parts}
    return found


def parts_with_dof(name: str, u: Numbers, dof: Numbers) -> Parts:
    """For independent rows: a variable for each dof, with the u of the rows that have it. Empty if all are infinite."""
    by_dof = _by_dof(dof)
    if set(by_dof) <= {math.inf}:
        return {}
    return {Variable(f"{name}.dof{count}", dof=each): rows * u for count, (each, rows) in enumerate(by_dof.items(), 1)}


def _by_dof(dof: Numbers) -> dict[float, Numbers]:
    """Each dof, rounded down to one that is kept, with a 1 in the rows that have it and a 0 in the others."""
    reach = np.where(dof < 1000, dof * (1 + 1e-9), math.inf)
    kept = np.where(reach < 1, dof, _DOF_KEPT[np.searchsorted(_DOF_KEPT, reach, side="right") - 1])
    return {each: (kept == each) * 1.0 for each in np.unique(kept).tolist()}


def _factor_of_correlations(wholes: Mapping[str, Jacobian], us: Mapping[str, Numbers]) -> Array | None:
    """For each row, or None if the results are independent."""
    if len(wholes) < 2:
        return None
    with np.errstate(all="ignore"):
        correlations = np.nan_to_num(row_correlations([whole.divided(us[name]) for name, whole in wholes.items()]))
    return factor_of(correlations) if np.count_nonzero(correlations) > len(us) * len(correlations) else None
