"""A formula's call on short columns, straight to its kernel: otherwise its time would be mostly overhead."""

from typing import Any

import numpy as np

from symerr.arrays import Numbers
from symerr.graph.sources import Source
from symerr.kernels.operations import least
from symerr.kernels.rows import BLOCK_ROWS, RowKernel, row_kernel
from symerr.kernels.variance import variance_program
from symerr.primitives.elementwise import Operation
from symerr.quantities.quantity import Quantity
from symerr.units.unit import PLAIN

_FLOAT64 = np.dtype(float)


class ColumnCall:
    """Each method gives None for all but plain columns and floats, and for any result that is in doubt."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._names: Any = operation.input_names
        # Which inputs were arrays, which were uncertain, and their kernel.
        self._last: tuple[list[bool], list[int], RowKernel | None] = [], [], None

    def numbers(self, inputs: dict[str, Any]) -> tuple[Numbers, Numbers] | None:
        values, us, uncertain = [], [], []
        for position, name in enumerate(self._names):
            given = inputs.get(name)
            if type(given) is tuple and len(given) == 2:
                values.append(given[0])
                us.append(given[1])
                uncertain.append(position)
            else:
                values.append(given)
        return self._run(values, us, uncertain) if len(inputs) == len(values) else None

    def quantity(self, inputs: dict[str, Any]) -> Quantity | None:
        args: Any = tuple(map(inputs.get, self._names))
        values, us, uncertain, seen = [], [], [], set()
        for position, arg in enumerate(args):
            if type(arg) is not Quantity or type(source := arg.origin) is not Source:
                return None
            if source.unit is not PLAIN or source.group or source in seen or hasattr(arg, "row_labels"):
                return None
            seen.add(source)
            values.append(arg.value)
            if type(arg.known_u) is not float or arg.known_u:
                us.append(arg.known_u)
                uncertain.append(position)
        if len(inputs) != len(args) or not (found := self._run(values, us, uncertain)):
            return None
        return Quantity.made(found[0], self._operation, args, found[1])

    def _run(self, values: list[Any], us: list[Any], uncertain: list[int]) -> tuple[Numbers, Numbers] | None:
        columns, per_row, rows = values + us, [], 0
        for position, column in enumerate(columns):
            if type(column) is np.ndarray:
                rows = rows or column.size
                if column.dtype is not _FLOAT64 or column.strides != (8,) or column.size != rows:
                    return None
                per_row.append(True)
            elif type(column) in (float, int, np.float64) and abs(column) < 1e308:
                columns[position] = np.array(column, dtype=float)
                per_row.append(False)
            else:
                return None
        if not 0 < rows <= BLOCK_ROWS:
            return None
        last_per_row, last_uncertain, kernel = self._last
        if kernel is None or per_row != last_per_row or uncertain != last_uncertain:
            if not (us and True in per_row[: len(values)]):
                return None
            program = variance_program(self._operation.program, tuple(uncertain))
            kernel = row_kernel(program, tuple(per_row))
            self._last = per_row, uncertain, kernel
        value, u = kernel(columns, rows)
        return (value, u) if least(u) >= 0 else None
