"""Who is asking. pandas and xarray tell an array nothing of why they call it, even where the answer must differ."""

import sys
from collections.abc import Iterator
from types import FrameType

_DEEPEST = 12


def callers(module: str) -> Iterator[FrameType]:
    """The nearest calls that were made from this module, or from one beneath it."""
    frame: FrameType | None = sys._getframe(1) if module in sys.modules else None
    for _ in range(_DEEPEST):
        if frame is None:
            return
        if frame.f_globals.get("__name__", "").startswith(module):
            yield frame
        frame = frame.f_back


def is_asked_by(module: str, function: str | None = None) -> bool:
    return any(function in (None, frame.f_code.co_name) for frame in callers(module))
