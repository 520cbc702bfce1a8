"""The scatter of a left side that has no uncertainty, beside uncertain predictors or other equations."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.regression.model.data import Snapshot
from symerr.regression.solvers.problem import Problem
from symerr.regression.solvers.triangles import triangle

_ROUNDS = 4  # of the scatters and their dof in turn


class Scatter(NamedTuple):
    """What the residuals of one equation show, beside any uncertainty that is known."""

    s: float
    dof: float  # of s


def scatters_of(
    data: Snapshot, values: Array, left: Array, right: Mapping[int, Array], is_stated: Sequence[bool]
) -> dict[int, Scatter]:
    """For each equation whose left side has no u, the scatter at which its χ² is its dof.

    `left` has the left side's variances, but for those factors. `right` has the u of each uncertain variable.
    """
    plain, runs, found = Problem(data), data.runs, {}
    residual, *slopes = plain.slopes(values, list(right))
    known = sum([np.square(slope * us) for slope, us in zip(slopes, right.values())], np.zeros(plain.rows))
    dofs, total = [len(part.target) * (1 - len(values) / plain.rows) for part, _ in runs], left + known
    for _ in range(_ROUNDS):
        for number, ((part, rows), dof) in enumerate(zip(runs, dofs)):
            if is_stated[number]:
                continue
            if dof < 0.5:
                hint = "give its left side an uncertainty"
                raise SymerrError(f"{part.model.text} has too few rows to show its own scatter", hint=hint)
            s = _scatter(np.asarray(residual)[rows], left[rows], known[rows], dof)
            total[rows] = above_rounding(s, part) ** 2 * left[rows] + known[rows]
            share = float(np.mean(1 - known[rows] / total[rows]))  # s is the worse known, the less it counts
            found[number] = Scatter(s, max(share * dof, min(dof, 2.0)))
        if len(runs) == 1:
            break
        # An equation loses the dof of the parameters that it decides.
        design = plain.columns(values)[:-1] / np.sqrt(total)
        basis = np.linalg.lstsq(triangle(design.copy()).T, design, rcond=1e-300)[0]
        dofs = [float(np.sum(1 - np.square(basis[:, rows]).sum(axis=0))) for _, rows in runs]
    return found


def above_rounding(s: float, data: Snapshot) -> float:
    """A scatter of zero would give no weights."""
    return max(s, 1e-15 * float(np.abs(data.target).max()), 1e-150)


def _scatter(residual: Array, relative: Array, known: Array, dof: float) -> float:
    """s such that Σ residual²/(s²·relative + known) is the dof, or zero if what is known explains the residuals."""
    from scipy.optimize import brentq

    squares = residual * residual
    most = float(np.sum(squares / relative)) / dof
    if not known.any() or not 0 < most < np.inf:
        return math.sqrt(most)

    def excess(share: float) -> float:
        return float(np.sum(squares / (share * most * relative + known))) - dof

    if excess(1e-24) <= 0 or excess(1.0) >= 0:
        return 0.0 if excess(1e-24) <= 0 else math.sqrt(most)
    return math.sqrt(most * brentq(excess, 1e-24, 1.0, xtol=1e-24, rtol=1e-13))
