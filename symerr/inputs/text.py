"""Text in the language: a label, or a column of them. It can be compared, and it can group rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.algebra.functions import COMPARISONS
from symerr.algebra.program import Program
from symerr.document.model import Block, Inline, Paragraph, Symbol
from symerr.document.result import Result
from symerr.errors import SymerrError, counted
from symerr.quantities.grouping import groups_of
from symerr.quantities.quantity import operand

_MOST_SHOWN = 30


def is_text(given: object) -> bool:
    return isinstance(given, str | np.ndarray)


def require_only_compared(program: Program, texts: Sequence[int]) -> None:
    """These inputs are text."""
    for op, args, _ in program.steps:
        for arg in set(args).intersection(texts) if op not in COMPARISONS else ():
            raise SymerrError("this is text, where one quantity is needed", program.spans.get(arg))


def with_text_as_codes(program: Program, args: Sequence[object]) -> list[object]:
    """Each label becomes its rank among them all, so that comparing the numbers compares the text."""
    texts = [position for position, arg in enumerate(args) if is_text(arg)]
    require_only_compared(program, texts)
    rowless = [position for position, arg in enumerate(args) if getattr(arg, "size", 1) == 0]  # could be either
    for index, (_, operands, _) in enumerate(program.steps):
        if len({arg in texts for arg in operands if arg not in rowless}) > 1:
            raise SymerrError("text cannot be compared with a number", program.spans.get(index))
    columns = [np.asarray(args[position], dtype=object) for position in texts]
    ranks = groups_of(np.concatenate(columns, axis=None))[0].astype(float)
    coded = list(args)
    for position, column, codes in zip(texts, columns, np.split(ranks, np.cumsum([each.size for each in columns]))):
        coded[position] = operand(codes.reshape(column.shape) if column.ndim else codes.item())
    return coded


@dataclass(frozen=True, repr=False)
class TextResult(Result):
    """A label, or a column of them, as it is shown."""

    name: str | None
    value: Any

    def blocks(self) -> list[Block]:
        start: list[Inline] = [Symbol(self.name), " = "] if self.name else []
        if isinstance(self.value, str):
            return [Paragraph([*start, f'"{self.value}"'])]
        cells = ", ".join(f'"{cell}"' for cell in self.value[:_MOST_SHOWN])
        rest = f", ...]  ({counted(len(self.value), 'row')})" if len(self.value) > _MOST_SHOWN else "]"
        return [Paragraph([*start, f"[{cells}{rest}"])]

    def data(self) -> Mapping[str, object]:
        return {"name": self.name, "value": self.value if isinstance(self.value, str) else self.value.tolist()}
