"""Inverses, solutions of linear systems, and determinants. Each takes a stack of matrices."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np

from symerr.arrays import Array, Mask, Numbers, Shape
from symerr.graph.maps import LinearMap, Sums
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.primitives.matrix_maps import sandwich, stacked
from symerr.units.unit import Unit

_MOST_SENSITIVE = 0.1 / np.finfo(float).eps


def trials_first(trials: Array) -> Array:
    return np.moveaxis(trials, -1, 0)


def trials_last(trials: Array) -> Array:
    return np.moveaxis(trials, 0, -1)


def solved(matrices: Array, right: Array | None = None) -> Array:
    """The inverse if there is no right side. A singular matrix gives NaN, and leaves the rest of the stack alone."""
    try:
        return np.asarray(np.linalg.inv(matrices) if right is None else np.linalg.solve(matrices, right))
    except np.linalg.LinAlgError:
        with np.errstate(all="ignore"):
            is_singular = ~(np.abs(np.linalg.slogdet(matrices)[0]) > 0)[..., None, None]
        if not is_singular.any():
            raise
        return np.where(is_singular, np.nan, solved(np.where(is_singular, np.eye(matrices.shape[-1]), matrices), right))


def radii_of(radius: Numbers | None, like: Array) -> Array:
    return radius if isinstance(radius, np.ndarray) else np.broadcast_to(radius or 0.0, like.shape)


def is_square(shape: Shape) -> bool:
    return len(shape) > 1 and shape[-1] == shape[-2] > 0


@dataclass(eq=False)
class Solution(Primitive):
    """X in A·X = B, where B may be a vector if A is one matrix. With A as its only argument, the inverse."""

    kind = "solve"

    unit: Unit
    name: str | None = None
    known_inverse: tuple[Numbers, Array] | None = field(default=None, repr=False)  # after the matrix that has it

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        return not varying[0]

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        if args[-1].ndim == 2:
            return self.replay([args[0], args[1][:, None]], centres)[:, 0]
        if len(args) == 2 and args[0].shape[-1] == 1:  # one matrix serves every trial
            right = args[1]
            return solved(args[0][..., 0], right.reshape(*right.shape[:-2], -1)).reshape(right.shape)
        return trials_last(solved(*map(trials_first, args)))

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        """dX is A⁻¹·(dB - dA·X), and the next term is -A⁻¹·dA·dX."""
        x, known = np.asarray(value), self.known_inverse
        inverse = x if len(args) == 1 else known[1] if known and known[0] is args[0] else solved(np.asarray(args[0]))
        of_right = radii[1] if len(args) == 2 else None
        b = 0.0 if of_right is None else of_right
        columns = x[:, None] if x.ndim == 1 else x
        slopes = [
            None if radii[0] is None else sandwich(inverse, -columns),
            None if of_right is None else sandwich(inverse, None, columns.shape[-1]),
        ][: len(args)]
        if radii[0] is None:
            return Expansion(slopes)
        a = np.ascontiguousarray(radii_of(radii[0], inverse))

        def next_term(inverse: Array, a: Array, b: Numbers, x: Array) -> Array:
            return (inverse @ (a @ (inverse @ (a @ x + b)))).ravel()

        worst = next_term(np.abs(inverse), a, b, np.abs(x))
        # Two independent cells meet in it in either order, which at most doubles its variance.
        apart = np.sqrt(2 * next_term(inverse**2, a**2, b**2, x**2))
        apart = np.where(apart > 0, np.fmin(apart, worst), worst)
        return Expansion(slopes, worst, apart=lambda: (worst, apart))

    def saved(self) -> dict[str, Any]:
        return {}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        require(len(shapes) in (1, 2) and is_square(shapes[0]), "the matrix is not square")
        require(shape == shapes[-1] and (shape[:-1] or shape) == shapes[0][:-1], "sizes differ")
        return cls(saved["unit"], saved["name"])


def _cofactors(matrices: Array) -> Array:
    """They exist for a singular matrix too, which its singular values show."""
    left, sizes, right = np.linalg.svd(matrices)
    others = np.where(np.eye(sizes.shape[-1], dtype=bool), 1.0, sizes[..., None, :]).prod(axis=-1)
    turn = np.linalg.det(left) * np.linalg.det(right)
    return cast(Array, turn[..., None, None] * ((left * others[..., None, :]) @ right).conj())


def is_singular(matrices: Array, inverse: Array) -> Mask:
    """Whether rounding the cells could make the determinant zero. No scaling of rows or columns changes that."""
    if 0 < math.sqrt(np.vdot(inverse, inverse).real) * math.sqrt(np.vdot(matrices, matrices).real) < _MOST_SENSITIVE:
        return np.zeros(matrices.shape[:-2], dtype=bool)  # the product of their lengths bounds the sum below
    with np.errstate(all="ignore"):
        return np.asarray(~(np.abs(inverse.mT * matrices).sum(axis=(-2, -1)) < _MOST_SENSITIVE))


@dataclass(eq=False)
class Determinant(Primitive):
    """Of a real matrix, or of a complex one whose parts are its two arguments."""

    kind = "det"

    part: str  # "real", "imag", or "log" for the logarithm of its size
    unit: Unit
    name: str | None = None

    @staticmethod
    def _matrices(args: Sequence[Numbers]) -> Array:
        return np.asarray(args[0] if len(args) == 1 else args[0] + 1j * args[1])

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        matrices = trials_first(self._matrices(args))
        with np.errstate(all="ignore"):
            found = np.linalg.slogdet(matrices)[1] if self.part == "log" else np.linalg.det(matrices)
        return trials_last(found.imag if self.part == "imag" else found.real)

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        """With M = A⁻¹·dA, the determinant changes by a share tr M, and next by ((tr M)² - tr M²)/2."""
        matrices = stacked(self._matrices(args))
        inverse = solved(matrices)
        whole = np.ones(len(matrices)) if self.part == "log" else np.linalg.det(matrices)
        cofactors: Array = whole[:, None, None] * inverse.mT
        if self.part != "log" and (singular := is_singular(matrices, inverse)).any():
            cofactors[singular] = _cofactors(matrices[singular])
        turned = np.asarray(cofactors * -1j if self.part == "imag" else cofactors)
        shape, groups = (len(matrices), matrices.size), np.repeat(np.arange(len(matrices)), matrices[0].size)
        slopes: list[LinearMap] = [
            Sums(shape, weights.ravel(), groups if len(matrices) > 1 else None)
            for weights in (turned.real, -turned.imag)[: len(args)]
        ]
        radius = sum([stacked(radii_of(each, np.asarray(args[0]))) for each in radii], np.zeros(matrices.shape))
        worst, variances = np.abs(inverse) @ radius, np.abs(inverse) ** 2 @ radius**2
        remainder = np.abs(whole) * (np.trace(worst, axis1=1, axis2=2) ** 2 + (worst**2).sum(axis=(1, 2))) / 2
        apart = np.minimum(2 * np.abs(whole) * variances.sum(axis=(1, 2)), remainder)
        return Expansion(slopes, remainder, apart=lambda: (remainder, apart))

    def saved(self) -> dict[str, Any]:
        return {"part": self.part}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        require(saved["part"] in ("real", "imag", "log") and len(shapes) in (1, 2), "the part is unknown")
        require(is_square(shapes[0]) and shapes[0] == shapes[-1] and shape == shapes[0][:-2], "sizes differ")
        return cls(saved["part"], saved["unit"], saved["name"])
