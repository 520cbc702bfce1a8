"""A program as one Numba loop over a block of rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Program, Step
from symerr.kernels.blocks import Block
from symerr.kernels.source import define, print_steps

_MOST_STEPS = 1500  # LLVM's time grows faster than the program


def _numba_form(step: Step) -> Any:
    """The function as Numba knows it: a ufunc, or one of the math module."""
    row = FUNCTIONS.get(step.op)
    if row and isinstance(row.array, np.ufunc):
        return row.array
    return row.scalar if row and getattr(math, row.name, None) is row.scalar else None


def can_fuse(program: Program) -> bool:
    steps = program.steps
    return len(steps) <= _MOST_STEPS and all(s.op in ("input", "const", "trusted") or _numba_form(s) for s in steps)


def fuse(program: Program, per_row: Sequence[bool]) -> Block:
    import numba

    lines, outputs, namespace = print_steps(program, _numba_form)
    parameters = [f"a{index}" for index in range(program.arity)] + [f"o{index}" for index in range(len(outputs))]
    body = [
        *(f"x{index} = a{index}[{'row' if varies else '()'}]" for index, varies in enumerate(per_row)),
        *lines,
        *(f"o{index}[row] = {output}" for index, output in enumerate(outputs)),
    ]
    loop = define(", ".join(parameters), ["for row in range(o0.size):", *(f" {line}" for line in body)], namespace)
    reads = [numba.types.Array(numba.float64, int(varies), "C", readonly=True) for varies in per_row]
    signature = numba.void(*reads, *[numba.float64[::1]] * len(outputs))
    compiled = numba.njit(signature, nogil=True, error_model="numpy")(loop)
    return lambda inputs, results: compiled(*inputs, *results)
