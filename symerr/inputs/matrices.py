"""The language's functions of matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symerr.arrays import Shape
from symerr.errors import SymerrError
from symerr.inputs.text import is_text


def _matrix_for(name: str, given: Any, square: bool = True) -> Any:
    shape: Shape = () if is_text(given) else getattr(given, "shape", ())
    if len(shape) < 2:
        raise SymerrError(f"{name} needs a matrix", hint="write it row by row, as in [[1, 2], [3, 4]]")
    if square and shape[-1] != shape[-2]:
        raise SymerrError(f"{name} needs a square matrix, not one of {shape[-2]}×{shape[-1]}")
    return given


def _inv(matrix: Any) -> Any:
    return np.linalg.inv(_matrix_for("inv", matrix))


def _det(matrix: Any) -> Any:
    return np.linalg.det(_matrix_for("det", matrix))


def _transpose(matrix: Any) -> Any:
    return np.transpose(_matrix_for("transpose", matrix, square=False))


MATRICES: dict[str, Callable[..., Any]] = {"inv": _inv, "det": _det, "transpose": _transpose}
