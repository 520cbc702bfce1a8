"""The discrete Fourier transform. A complex array is a real one whose first axis holds its two parts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from symerr.arrays import Array, Index, Numbers, Shape
from symerr.graph.maps import Change, LinearMap
from symerr.graph.primitive import Expansion, require
from symerr.primitives.linear import Linear
from symerr.units.unit import Unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_DIAGONALS = 128
_MOST_HARMONICS = 9
_ROUNDING = 1e-15


def _phases(turns: Index, length: int) -> Any:
    return np.exp(-2j * np.pi / length * (turns % length))


@dataclass(eq=False)
class Waves(LinearMap):
    """The transform along the middle axis of an array of shape `lanes`, as far as `count` frequencies.

    A row is (part, before, frequency, after), and a column likewise, with a second part only if the input is complex.
    The entry there is the real part of i^(its part - the row's part)·exp(-2πi·frequency·time/length).
    """

    lanes: tuple[int, int, int]
    count: int
    parts: int

    def __post_init__(self) -> None:
        before, _, after = self.lanes
        self._made, self._given = (2, before, self.count, after), (self.parts, *self.lanes)
        self.shape = math.prod(self._made), math.prod(self._given)

    def dot(self, columns: Array) -> Array:
        cells = columns.reshape(*self._given, columns.shape[1])
        if self.parts == 1 and self.count <= self.lanes[1] // 2 + 1:
            found = np.fft.rfft(cells[0], axis=1)[:, : self.count]
        else:
            found = np.fft.fft(cells[0] + 1j * cells[1] if self.parts == 2 else cells[0], axis=1)[:, : self.count]
        return np.stack([found.real, found.imag]).reshape(self.shape[0], columns.shape[1])

    def transposed_dot(self, columns: Array) -> Array:
        cells = columns.reshape(*self._made, columns.shape[1])
        found = np.fft.ifft(cells[0] + 1j * cells[1], self.lanes[1], axis=1, norm="forward")
        return np.stack([found.real, found.imag][: self.parts]).reshape(self.shape[1], columns.shape[1])

    def with_entries(self, change: Change) -> LinearMap:
        return _ChangedWaves(self, change)

    def entries(self, rows: Index, columns: Index) -> Array:
        (part, i, frequency, j), (of_input, a, time, b) = self._places(rows), np.unravel_index(columns, self._given)
        waves = np.array([1, 1j, -1j])[of_input - part] * _phases(frequency * time, self.lanes[1])
        return waves.real * ((i == a) & (j == b))

    def variances(self, of_independent_rows: Array) -> Array:
        """A squared cosine is half of 1 plus the cosine at twice the frequency."""
        cells, twice = of_independent_rows.reshape(self._given), 2 * np.arange(self.count) % self.lanes[1]
        spectra = np.fft.fft(cells, axis=2).real
        level, swing = spectra[:, :, :1].sum(axis=0), spectra[0][:, twice] - spectra[1:, :, twice].sum(axis=0)
        both = np.stack([level + swing, level - swing]) / 2
        return np.where(both < _ROUNDING * level, 0.0, both).ravel()

    def _places(self, rows: Index) -> tuple[Index, ...]:
        return np.unravel_index(rows, self._made)

    def covariances(self, other: LinearMap, middle: "csr_array", rows: Index, others: Index) -> Array | None:
        """Re x·Re y is Re(x·y + x·conj y)/2. So each diagonal of `middle` takes two transforms, which are read at
        the sum and at the difference of the two frequencies.
        """
        if not isinstance(other, Waves) or other.lanes != self.lanes:
            return None
        cells, (before, length, after) = middle.tocoo(), self.lanes
        (p, a, time, b), (q, c, later, d) = (
            np.unravel_index(cells.row, self._given),
            np.unravel_index(cells.col, other._given),
        )
        (part, i, frequency, j), (other_part, k, other_frequency, m) = self._places(rows), other._places(others)
        is_within, is_one_lane = (a == c) & (b == d), (i == k) & (j == m)
        lags = (later - time) % length
        distinct = np.flatnonzero(np.bincount(lags[is_within]))
        if distinct.size > _MOST_DIAGONALS or not (is_within.all() or is_one_lane.all()):
            return None
        turns, places = np.array([1, 1j, -1, -1j]), (a * length + time) * after + b
        total, size = (
            np.zeros(rows.size),
            np.bincount((a * after + b)[is_within], np.abs(cells.data[is_within]), before * after),
        )
        for lag in distinct.tolist():
            own = np.flatnonzero(is_within & (lags == lag))
            for sign in (1, -1):
                signal = np.zeros(before * length * after, dtype=complex)
                np.add.at(signal, places[own], cells.data[own] * turns[(p[own] + sign * q[own]) % 4])
                found = np.fft.fft(signal.reshape(self.lanes), axis=1)[
                    i, (frequency + sign * other_frequency) % length, j
                ]
                found = found * _phases(sign * lag * other_frequency, length) if lag else found
                total += (found * turns[(-part - sign * other_part) % 4]).real / 2
        # What is zero, such as the imaginary part at frequency 0, must not come out as rounding of either sign.
        return np.where(is_one_lane & ~(np.abs(total) < _ROUNDING * size[i * after + j]), total, 0.0)


@dataclass(eq=False)
class _ChangedWaves(LinearMap):
    """A power of a cosine is a few harmonics, so it is exact. For any other function, every entry is its bound, 1."""

    waves: Waves
    change: Change

    def __post_init__(self) -> None:
        self.shape = self.waves.shape

    def dot(self, columns: Array) -> Array:
        waves, width = self.waves, columns.shape[1]
        before, length, after = waves.lanes
        cells, found = (
            columns.reshape(waves.parts, *waves.lanes, width),
            np.zeros((2, before, waves.count, after, width)),
        )
        series = np.fft.rfft(self.change(np.cos(np.arange(64) * np.pi / 32))).real / 32
        series[0] /= 2
        harmonics = np.flatnonzero(np.abs(series) > 1e-14)
        if harmonics.max(initial=0) > _MOST_HARMONICS:
            return (found + cells.sum(axis=(0, 2))[:, None]).reshape(self.shape[0], width)
        spectra = np.fft.fft(cells, axis=2)
        for harmonic in harmonics.tolist():
            read = spectra[:, :, harmonic * np.arange(waves.count) % length]
            for part, of_input in np.ndindex(2, waves.parts):
                found[part] += series[harmonic] * (1j ** (harmonic * (of_input - part) % 4) * read[of_input]).real
        return np.maximum(found, 0).reshape(self.shape[0], width)  # only sizes and their powers come here

    def transposed_dot(self, columns: Array) -> Array:
        raise NotImplementedError("bounds and fourth powers go only forwards")

    def with_entries(self, change: Change) -> LinearMap:
        return replace(self, change=lambda entries: change(self.change(entries)))


@dataclass(eq=False)
class Fourier(Linear):
    """The first `count` terms of the forward transform along an axis. The argument's first axis has 1 or 2 parts."""

    kind = "fft"

    axis: int
    count: int
    unit: Unit
    name: str | None = None

    def _waves(self, shape: Shape) -> Waves:
        lanes = math.prod(shape[1 : self.axis]), shape[self.axis], math.prod(shape[self.axis + 1 :])
        return Waves(lanes, self.count, shape[0])

    def shape_for(self, shape: Shape) -> Shape:
        return (2, *shape[1 : self.axis], self.count, *shape[self.axis + 1 :])

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        shape, trials = args[0].shape[:-1], args[0].shape[-1]
        return self._waves(shape).dot(args[0].reshape(-1, trials)).reshape(*self.shape_for(shape), trials)

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        return Expansion([self._waves(np.shape(args[0]))])

    def saved(self) -> dict[str, Any]:
        return {"axis": self.axis}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        (own,), axis = shapes, int(saved["axis"])
        require(0 < axis < len(own) == len(shape) and own[0] in (1, 2), "the axis does not fit")
        made = cls(axis, shape[axis], saved["unit"], saved["name"])
        require(shape == made.shape_for(own) and 0 < made.count <= own[axis], "sizes differ")
        return made
