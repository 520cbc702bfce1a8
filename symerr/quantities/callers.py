"""Who is asking. pandas, xarray and `math` tell an object nothing of why they call it, even where that matters."""

import dis
import math
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FrameType, ModuleType

_DEEPEST = 12
_QUESTIONS = (math.isnan, math.isinf, math.isfinite)
_OF_A_NAME = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW")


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


def asks_if_finite(frame: FrameType) -> bool:
    """Whether the frame is in a call of math.isnan, isinf or isfinite, which have no frame of their own."""
    if not (spelling := _name_called(frame.f_code, frame.f_lasti)):
        return False
    name, *attributes = spelling
    found = (frame.f_locals if name in frame.f_locals else frame.f_globals).get(name)
    for attribute in attributes:
        found = vars(found).get(attribute) if isinstance(found, ModuleType) else None
    return any(found is question for question in _QUESTIONS)


@lru_cache(maxsize=256)
def _name_called(code: CodeType, offset: int) -> tuple[str, ...]:
    """The dotted name that is called here with one argument. Whatever else the code does gives nothing."""
    before = [each for each in dis.get_instructions(code) if each.offset <= offset]
    call = before.pop()
    if call.opname == "CALL" and before[-1].opname == "PRECALL":  # Python 3.11 calls in two steps
        call = before.pop()
    if call.opname not in ("PRECALL", "CALL") or call.arg != 1 or call.is_jump_target:
        return ()
    pushed, attributes = 0, list[str]()
    for each in reversed(before):
        if pushed < 1:  # still within the argument
            pushed += dis.stack_effect(each.opcode, each.arg)
        elif each.opname in _OF_A_NAME:
            return each.argval, *attributes
        elif each.opname == "STORE_FAST_LOAD_FAST":
            return each.argval[1], *attributes
        elif each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attributes.insert(0, each.argval)
        elif each.opname not in ("PUSH_NULL", "EXTENDED_ARG"):
            break
        if each.is_jump_target:  # another path could have put another function there
            break
    return ()
