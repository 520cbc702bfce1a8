"""Rows that had their inputs and yet came out as NaN, and the one warning that counts them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Program
from symerr.errors import SymerrWarning
from symerr.kernels.careful import careful_value, domain_error
from symerr.kernels.operations import Numbers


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
        self._found: list[tuple[int, int, Numbers]] = []

    def note(self, rows: Numbers, values: Numbers, failed: Numbers) -> None:
        """From any thread. A row with a missing input is no failure."""
        if (failed := failed & ~np.isnan(values).any(axis=0)).any():
            self._found.append((int(rows[failed.argmax()]), int(failed.sum()), values[:, failed.argmax()]))

    def warn(self, program: Program, size: int) -> None:
        if not self._found:
            return
        row, _, values = min(self._found, key=lambda found: found[0])
        values, cause = values[: program.arity], "its input is at the edge of the domain, so it has no uncertainty"
        if np.isnan(careful_value(program, values)):
            error = domain_error(program, values)
            cause = f"{error.message} in {error.span.excerpt}" if error.span else error.message
        count = sum(count for _, count, _ in self._found)
        if (collected := _collected.get()) is not None:
            collected.append(FailedRows(count, size, row, cause))
            return
        message = (
            f"{count:,} of {size:,} rows {'is' if count == 1 else 'are'} NaN; the first is at index {row}: {cause}"
        )
        warnings.warn(message, SymerrWarning, stacklevel=5)
