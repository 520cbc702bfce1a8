"""Products of arrays. All are contractions, which `einsum` turns into matrix products."""

import math
import string
from collections import Counter
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from symerr.quantities.numpy_functions import handles
from symerr.quantities.numpy_functions.operands import along, axes_of, called, numbered, quantity, require_terms
from symerr.quantities.operations import has_product_of_its_own, matrix_product, total
from symerr.quantities.quantity import Quantity

Label = str | int  # a letter, or the place from the right of an axis that "..." stands for


class _Factor(NamedTuple):
    cells: Quantity
    labels: list[Label]

    @property
    def sizes(self) -> dict[Label, int]:
        return dict(zip(self.labels, self.cells.shape))

    def arranged(self, *groups: list[Label]) -> Quantity:
        """With one axis for each group of labels."""
        rows = numbered(self.cells).transpose([self.labels.index(label) for group in groups for label in group])
        return self.cells.at_rows(rows.reshape([math.prod(map(self.sizes.__getitem__, group)) for group in groups]))

    def keeping(self, needed: set[Label]) -> "_Factor":
        """Summed over the other labels."""
        if not (axes := tuple([at for at, label in enumerate(self.labels) if label not in needed])):
            return self
        return _Factor(total(self.cells, axes), [label for label in self.labels if label in needed])


def _labels(text: str, ndim: int) -> list[Label]:
    before, dots, after = text.partition("...")
    return [*before, *(range(ndim - len(before + after), 0, -1) if dots else ()), *after]


def _as_text(sublist: Any) -> str:
    return "".join(
        "..." if label is ... else (string.ascii_uppercase + string.ascii_lowercase)[label] for label in sublist
    )


@handles("einsum")
def einsum(
    *operands: object, optimize: object = None, order: str | None = None, casting: str | None = None
) -> Quantity:
    if isinstance(operands[0], str):
        text, arrays = operands[0].replace(" ", ""), list(map(quantity, operands[1:]))
    else:
        text, arrays = ",".join(map(_as_text, operands[1::2])), list(map(quantity, operands[:-1:2]))
        text += f"->{_as_text(operands[-1])}" if len(operands) % 2 else ""
    np.einsum(text, *[np.zeros([min(size, 1) for size in each.shape]) for each in arrays])  # NumPy checks the text
    _, *path = np.einsum_path(text, *[each.value for each in arrays], optimize=("greedy", 2**62))[0]
    inputs, arrow, output = text.partition("->")
    labels = [_labels(own, each.ndim) for own, each in zip(inputs.split(","), arrays)]
    counts = Counter(label for own in labels for label in own)
    if not arrow:
        output = "..." + "".join(sorted(label for label, count in counts.items() if count == 1 and type(label) is str))
    wanted = _labels(output, len(output.replace("...", "")) + sum(type(label) is int for label in counts))
    sizes = {label: size for own, each in zip(labels, arrays) for label, size in zip(own, each.shape) if size != 1}
    factors = [_distinct(each, own, sizes) for each, own in zip(arrays, labels)]
    for step in path:
        chosen = [factors.pop(at) for at in sorted(step, reverse=True)][::-1]
        found = chosen.pop(0)
        while chosen:
            other = chosen.pop(0)
            found = _contracted(found, other, {*wanted, *(label for each in factors + chosen for label in each.labels)})
        factors.append(found)
    found = factors[0].keeping(set(wanted))
    return found.arranged(*[[label] if label in sizes else [] for label in wanted])


def _distinct(cells: Quantity, labels: list[Label], sizes: dict[Label, int]) -> _Factor:
    """Its diagonal where a label repeats, and without the axes of length 1, which broadcast."""
    own = [label for label, size in zip(labels, cells.shape) if size != 1]
    if any(size not in (1, sizes.get(label)) for label, size in zip(labels, cells.shape)):
        raise ValueError("the axes that share a label differ in length")
    kept = list(dict.fromkeys(own))
    rows = np.einsum(numbered(cells).squeeze(), list(map(kept.index, own)), list(range(len(kept))))
    return _Factor(cells.at_rows(rows), kept)


def _contracted(a: _Factor, b: _Factor, needed: set[Label]) -> _Factor:
    a, b = a.keeping({*needed, *b.labels}), b.keeping({*needed, *a.labels})
    shared = [label for label in a.labels if label in b.labels]
    stack, inner = [label for label in shared if label in needed], [label for label in shared if label not in needed]
    left, right = ([label for label in each.labels if label not in shared] for each in (a, b))
    stacks, labels, sizes = [stack] if stack else [], [*stack, *left, *right], a.sizes | b.sizes
    if inner and (left or right):
        found = matmul(a.arranged(*stacks, left, inner), b.arranged(*stacks, inner, right))
    elif inner:
        found = total(a.arranged(stack, inner) * b.arranged(stack, inner), 1)
    else:
        found = a.arranged(stack, left, []) * b.arranged(stack, [], right)
    return _Factor(found.reshape([sizes[label] for label in labels]), labels)


@handles("matmul", "linalg.matmul")
def matmul(a: object, b: object) -> Quantity:
    a, b = quantity(a), quantity(b)
    if a.ndim > 1 and b.ndim > 2 and not has_product_of_its_own(a.shape, b.shape):
        stacks = math.prod(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
        require_terms(stacks * math.prod(a.shape[-2:]) * b.shape[-1], "this product of stacks")
    return matrix_product(a, b)


@handles("tensordot", "linalg.tensordot")
def tensordot(a: object, b: object, axes: Any = 2) -> Quantity:
    a, b = quantity(a), quantity(b)
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = axes_of(a, of_a), axes_of(b, of_b)
    if [a.shape[at] for at in of_a] != [b.shape[at] for at in of_b]:
        raise ValueError(f"the axes to sum differ in length, in shapes {a.shape} and {b.shape}")
    left: list[Label] = list(range(a.ndim))
    right: list[Label] = [of_a[of_b.index(at)] if at in of_b else a.ndim + at for at in range(b.ndim)]
    return _contracted(_Factor(a, left), _Factor(b, right), {*left, *right} - set(of_a)).cells


@handles("dot")
def dot(a: object, b: object, out: None = None) -> Quantity:
    a, b = quantity(a), quantity(b)
    if not (a.shape and b.shape):
        return a * b
    return matrix_product(a, b) if a.ndim < 3 and b.ndim < 3 else tensordot(a, b, (-1, max(b.ndim - 2, 0)))


@handles("inner")
def inner(a: object, b: object) -> Quantity:
    a, b = quantity(a), quantity(b)
    return tensordot(a, b, (-1, -1)) if a.shape and b.shape else a * b


@handles("vdot")
def vdot(a: object, b: object) -> Quantity:
    return matrix_product(quantity(a).reshape(-1), quantity(b).reshape(-1))


@handles("vecdot", "linalg.vecdot")
def vecdot(a: object, b: object, *, axis: int = -1) -> Quantity:
    a, b = called("moveaxis", quantity(a), axis, -1), called("moveaxis", quantity(b), axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors have {a.shape[-1]} and {b.shape[-1]} rows")
    return total(a * b, -1)


handles("matvec")(lambda a, x: vecdot(a, quantity(x)[..., None, :]))
handles("vecmat")(lambda x, a: vecdot(quantity(x)[..., None], a, axis=-2))


@handles("outer", "linalg.outer")
def outer(a: object, b: object, out: None = None) -> Quantity:
    return quantity(a).reshape(-1, 1) * quantity(b).reshape(-1)


@handles("kron")
def kron(a: object, b: object) -> Quantity:
    a, b = quantity(a), quantity(b)
    of_a, of_b = np.kron(numbered(a), np.ones(b.shape, np.intp)), np.kron(np.ones(a.shape, np.intp), numbered(b))
    return a.at_rows(of_a) * b.at_rows(of_b)


@handles("cross", "linalg.cross")
def cross(a: object, b: object, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Quantity:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = called("moveaxis", quantity(a), axisa, -1), called("moveaxis", quantity(b), axisb, -1)
    if a.shape[-1] == b.shape[-1] == 2:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    if not a.shape[-1] == b.shape[-1] == 3:
        raise ValueError("the vectors must both have 3 rows, or both 2")
    following, preceding = [1, 2, 0], [2, 0, 1]
    found = along(a, -1, following) * along(b, -1, preceding) - along(a, -1, preceding) * along(b, -1, following)
    return called("moveaxis", found, -1, axisc)


@handles("trace")
def trace(a: object, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: None = None, out: None = None) -> Quantity:
    return total(called("diagonal", quantity(a), offset, axis1, axis2), -1)


handles("linalg.trace")(lambda x, *, offset=0: trace(x, offset, -2, -1))
handles("linalg.multi_dot")(lambda arrays: reduce(dot, arrays))
