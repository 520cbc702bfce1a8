"""Rows that had their inputs and yet came out as NaN, and the one warning that counts them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Mask
from symerr.errors import SymerrWarning
from symerr.kernels.careful import careful_value, domain_error


class FailedRows(NamedTuple):
    rows: int
    of: int
    first: int
    cause: str


_collected: ContextVar[list[FailedRows] | None] = ContextVar("collected", default=None)


@contextmanager
def collected_failures() -> Iterator[list[FailedRows]]:
    """Instead of warnings, for a caller that goes through a file in batches and will count them all."""
    found: list[FailedRows] = []
    previous = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(previous)


class Failures:
    def __init__(self) -> None:
        self._found: list[tuple[int, int, Array]] = []

    def note(self, rows: Index, values: Array, failed: Mask) -> None:
        """From any thread. A row with a missing input is no failure."""
        if (failed := failed & ~np.isnan(values).any(axis=0)).any():
            self._found.append((int(rows[failed.argmax()]), int(failed.sum()), values[:, failed.argmax()]))

    def warn(self, program: Program, size: int) -> None:
        if not self._found:
            return
        row, _, values = min(self._found, key=lambda found: found[0])
        cause = "its uncertainty is too large to hold"
        if np.isnan(careful_value(program, values[: program.arity])):
            error = domain_error(program, values[: program.arity])
            cause = f"{error.message} in {error.span.excerpt}" if error.span else error.message
        report(FailedRows(sum(count for _, count, _ in self._found), size, row, cause))


def report(failed: FailedRows) -> None:
    if (collected := _collected.get()) is not None:
        collected.append(failed)
        return
    rows = f"{failed.rows:,} of {failed.of:,} rows {'is' if failed.rows == 1 else 'are'} NaN"
    warnings.warn(f"{rows}; the first is at index {failed.first}: {failed.cause}", SymerrWarning, stacklevel=6)
