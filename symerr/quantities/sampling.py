"""Random draws of a scalar model's inputs (JCGM 101, 6.4)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from symerr.kernels.operations import Numbers
from symerr.quantities.flatten import Leaf
from symerr.quantities.moments import covariance_matrix
from symerr.sampling.distributions import SHAPES, copula_correlation, factor_of, triangle_of


def correlated_blocks(leaves: Sequence[Leaf]) -> list[tuple[list[int], Numbers]]:
    """The positions of leaves that are correlated, each set with a factor of its correlation matrix."""
    summed = {s.owner for leaf in leaves if leaf.source is None for s in leaf.sensitivity.sources()}
    sets: dict[Any, list[int]] = {}
    for position, leaf in enumerate(leaves):
        if leaf.source is None or leaf.source.owner in summed:
            sets.setdefault(None, []).append(position)
        elif leaf.source.group:
            sets.setdefault((leaf.source.group, leaf.row), []).append(position)
    blocks = []
    for key, positions in sets.items():
        members: list[Any] = [leaves[position] for position in positions]
        if key is None:
            standardised = [leaf.sensitivity.divided(leaf.u) for leaf in members]
            blocks.append((positions, factor_of(covariance_matrix(standardised, [1] * len(members)))))
        elif len(members) > 1:
            blocks.append((positions, np.array([leaf.source.loadings for leaf in members])))
    return blocks


def directions(leaves: Sequence[Leaf]) -> Numbers:
    """L, with L·Lᵀ the covariance matrix of the leaves."""
    factor = np.eye(len(leaves))
    for positions, block in correlated_blocks(leaves):
        padded = np.pad(block, ((0, 0), (0, len(positions))))
        factor[np.ix_(positions, positions)] = triangle_of(padded.T).T  # square, whatever the block's rank
    return factor * np.array([[leaf.u] for leaf in leaves])


class Sampler:
    """Draws of (input - value)/u. Correlated inputs that are not normal are joined by a Gaussian copula."""

    def __init__(self, leaves: Sequence[Leaf]) -> None:
        self._shapes = [leaf.shape for leaf in leaves]
        self.remarks: list[str] = []
        if any(leaf.u < 20 * math.ulp(leaf.value) for leaf in leaves):
            self.remarks.append("An input's u is too small for a float of its size to show; subtract an offset first.")
        self._blocks = [(at, self._for_normals(at, factor)) for at, factor in correlated_blocks(leaves)]
        grouped = {position for positions, _ in self._blocks for position in positions}
        self._alone = [position for position in range(len(leaves)) if position not in grouped]
        self._pools: dict[Any, tuple[float, list[int]]] = {}
        for position, leaf in enumerate(leaves):
            if (source := leaf.source) and source.dof < math.inf and source.distribution == "normal":
                self._pools.setdefault(source.pool or (source, leaf.row), (source.dof, []))[1].append(position)

    def _for_normals(self, positions: list[int], factor: Numbers) -> Numbers:
        shapes = [self._shapes[position] for position in positions]
        if all(name == "normal" for name, _ in shapes):
            return factor
        wanted = factor @ factor.T
        needed = copula_correlation(wanted, shapes)
        if ((np.abs(needed) == 1) & (np.abs(wanted) < 0.99)).any():
            self.remarks.append("Inputs of these shapes cannot be as strongly correlated as was stated.")
        factor = factor_of(needed)
        return factor / np.linalg.norm(factor, axis=1, keepdims=True)

    def fill(self, generator: np.random.Generator, draws: Numbers) -> None:
        """`draws` has a row for each leaf."""
        count = draws.shape[1]
        for position in self._alone:
            if from_uniform := SHAPES[self._shapes[position][0]].from_uniform:
                draws[position] = from_uniform(generator.random(out=draws[position]))
            else:
                self._bend(position, generator.standard_normal(out=draws[position]), draws)
        for positions, factor in self._blocks:
            # einsum, unlike BLAS, adds in the same order on any number of threads.
            mixed = np.einsum("ij,jk->ik", factor, generator.standard_normal((factor.shape[1], count)))
            for position, normals in zip(positions, mixed):
                draws[position] = normals
                self._bend(position, normals, draws)
        for dof, positions in self._pools.values():
            widening = np.sqrt(dof / generator.chisquare(dof, count))
            for position in positions:
                draws[position] *= widening

    def _bend(self, position: int, normals: Numbers, draws: Numbers) -> None:
        name, relative = self._shapes[position]
        if name != "normal":
            draws[position] = SHAPES[name].from_normal(normals, relative)
