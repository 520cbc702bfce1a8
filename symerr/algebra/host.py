"""A host's own numeric function, as a step of a program."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from symerr.errors import SymerrError

_RELATIVE_STEP = 1e-5


@dataclass(frozen=True)
class HostFunction:
    """`function` and each of its `derivatives`, one for each argument, work on floats and on arrays."""

    name: str
    function: Callable[..., Any]
    derivatives: Sequence[Callable[..., Any]] = ()

    def __call__(self, *arguments: Any) -> Any:
        try:
            return np.asarray(self.function(*arguments), dtype=float)
        except (ArithmeticError, ValueError, TypeError) as error:
            raise SymerrError(f"the function {self.name} failed: {error}") from error

    def slope(self, position: int) -> "HostFunction":
        """Beyond the first derivatives, which only second order needs, central differences stand in."""
        given = self.derivatives[position] if self.derivatives else partial(_difference, self.function, position)
        return HostFunction(f"{self.name}_{position + 1}", given)


def _difference(function: Callable[..., Any], position: int, *arguments: Any) -> Any:
    centre = arguments[position]
    step = _RELATIVE_STEP * np.where(centre == 0, 1.0, np.abs(centre))
    low, high = (function(*arguments[:position], centre + side, *arguments[position + 1 :]) for side in (-step, step))
    return (high - low) / (2 * step)
