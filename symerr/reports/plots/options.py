"""What a user may ask of a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from symerr.document.model import Style

if TYPE_CHECKING:
    from symerr.reports.plots.chart import Axis

KINDS = ("fit", "residuals", "qq", "ellipse", "budget", "monte_carlo", "region", "data")
FLAGS = ("residuals", "straight", "original", "log_x", "log_y")
WORDED = ("labels", "x_label", "y_label")
OPTIONS = ("curve", "caption", "p", *WORDED, *FLAGS)


@dataclass(frozen=True)
class Options:
    style: Style
    curve: Sequence[object] = ()
    labels: Sequence[object] = ()
    x_label: Sequence[object] = ()  # one for all panels, or one for each
    y_label: Sequence[object] = ()
    residuals: bool = False
    straight: bool = False
    original: bool = False
    log_x: bool = False
    log_y: bool = False
    p: float = 0.95  # that a band or a region holds
    joins: bool = False  # it goes onto the caller's axes, where it may not be alone
    earlier: Sequence["Axis | None"] = (None, None)  # the x and y of a plot that those already hold


def as_list(given: object) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
