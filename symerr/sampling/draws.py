"""Random draws of sources (JCGM 101, 6.4), each as its change from its value, divided by its u."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from symerr.arrays import Array, Index
from symerr.first_order.matrices import factor_of
from symerr.graph.sources import Source
from symerr.sampling.shapes import Form, copula_correlation, form_of, in_plane, is_planar_pair

_PAIRS_AT_A_TIME = 2**17  # with fewer, threads spend their time waiting for each other


class Manner(NamedTuple):
    """How to draw. The same seed gives the same underlying numbers in every manner."""

    scale: float = 1.0  # of every change
    with_dof: bool = True  # whether finite dof make a normal source Student's t
    with_shapes: bool = True  # otherwise every source is normal


AS_STATED = Manner()


def generator_for(seed: int, *place: int) -> "np.random.Generator":
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=place)))


class Chance(NamedTuple):
    """One block of trials, for a primitive that draws rows itself."""

    seed: int
    block: int
    trials: int
    manner: Manner = AS_STATED

    def generator(self, *place: int) -> "np.random.Generator":
        return generator_for(self.seed, self.block, *place)


def normals(generator: "np.random.Generator", rows: int, trials: int) -> Array:
    """By Box and Muller's method in single precision, which NumPy vectorises: seven digits, out to 6.7."""
    size = rows * trials
    pairs = np.empty((2, (size + 1) // 2))
    for start in range(0, pairs.shape[1], _PAIRS_AT_A_TIME):
        first, second = pairs[:, start : start + _PAIRS_AT_A_TIME]
        radius, angle = generator.bit_generator.random_raw(first.size).view(np.uint32).astype(np.float32).reshape(2, -1)
        radius += 0.5
        radius *= 2.0**-32
        np.log(radius, out=radius)
        radius *= -2
        np.sqrt(radius, out=radius)
        angle *= math.tau * 2.0**-32
        np.multiply(radius, np.cos(angle), out=first)
        np.multiply(radius, np.sin(angle, out=angle), out=second)
    return pairs.ravel()[:size].reshape(rows, trials)


@lru_cache(maxsize=8)
def even_normals(rows: int, trials: int) -> Array:
    """Evenly spread quantiles, shuffled in each row. For a few inputs they are far more exact than random draws."""
    from scipy.special import ndtri

    quantiles = ndtri((np.arange(trials) + 0.5) / trials)
    return np.random.default_rng(0).permuted(np.tile(quantiles / quantiles.std(), (rows, 1)), axis=1)


class _Member(NamedTuple):
    source: Source
    place: slice
    form: Form
    batches: Index | slice


class Draws:
    """`wanted` gives the rows to draw of each source, or None for all. Correlated sources must want the same rows.

    Those that are not normal are joined by a Gaussian copula.
    """

    def __init__(self, wanted: Mapping[Source, Index | None]) -> None:
        self.places: dict[Source, slice] = {}
        self.remarks: list[str] = []
        self.rows = 0
        owners: dict[int, list[_Member]] = {}
        self._pools: dict[object, list[_Member]] = {}
        for source, rows in wanted.items():
            start, self.rows = self.rows, self.rows + (source.size if rows is None else rows.size)
            self.places[source] = slice(start, self.rows)
            batches = source.batches.labels[slice(None) if rows is None else rows] if source.batches else slice(None)
            member = _Member(source, self.places[source], form_of(source, rows), batches)
            owners.setdefault(source.owner, []).append(member)
            if source.dof < math.inf and source.distribution == "normal":
                is_by_row = not (source.pool or source.batches)  # then only the same rows share their estimates
                self._pools.setdefault((source.estimate, is_by_row and self.rows - start), []).append(member)
        self._shaped = [m for m, *others in owners.values() if not others and m.source.distribution != "normal"]
        self._planar: set[Source] = set()  # the first part of each ring or disk
        self._groups = [(members, self._factor(members)) for members in owners.values() if len(members) > 1]

    def _factor(self, members: list[_Member]) -> Array:
        width = max([member.source.loadings.size for member in members])
        factor = np.array([np.pad(m.source.loadings, (0, width - m.source.loadings.size)) for m in members])
        if all([member.source.distribution == "normal" for member in members]):
            return factor
        wanted, forms = factor @ factor.T, [member.form for member in members]
        if is_planar_pair(forms, wanted):
            self._planar.add(members[0].source)
            return factor
        needed = copula_correlation(wanted, forms)
        if ((np.abs(needed) == 1) & (np.abs(wanted) < 0.99)).any():
            self.remarks.append("Inputs of these shapes cannot be as strongly correlated as was stated.")
        factor = factor_of(needed)
        return cast(Array, factor / np.linalg.norm(factor, axis=1, keepdims=True))

    def drawn(self, generator: "np.random.Generator", trials: int, manner: Manner) -> Array:
        """With a row for each that is wanted, at its source's place."""
        draws = normals(generator, self.rows, trials)
        for members, factor in self._groups:
            shape = draws[members[0].place].shape
            independent = normals(generator, factor.shape[1], math.prod(shape))
            # einsum, unlike BLAS, adds in the same order on any number of threads.
            mixed = np.einsum("ij,jk->ik", factor, independent).reshape(len(members), *shape)
            if manner.with_shapes and members[0].source in self._planar:
                mixed = in_plane(members[0].form, mixed)
            elif manner.with_shapes:
                mixed = [member.form.from_normal(each) for member, each in zip(members, mixed)]
            for member, each in zip(members, mixed):
                draws[member.place] = each
        earlier: dict[int, Array] = {}
        for members in self._pools.values() if manner.with_dof else ():
            source, place, _, _ = members[0]
            dof = source.batches.dof[:, None] if source.batches else source.dof
            count = 1 if source.pool else source.batches.dof.size if source.batches else place.stop - place.start
            widening = np.sqrt(dof / generator.chisquare(dof, (count, trials)))
            if source.pool:  # estimates from the same rows, as of two fits, err together
                leader, *_ = [earlier.setdefault(member.source.owner, widening) for member in members]
                if leader is not widening:
                    widening[0, leader.argsort()[0]] = np.sort(widening[0])
            for member in members:
                draws[member.place] *= widening[member.batches]
        for _, place, form, _ in self._shaped if manner.with_shapes else ():
            draws[place] = form.drawn(generator, draws[place])
        return draws if manner.scale == 1 else np.multiply(draws, manner.scale, out=draws)
