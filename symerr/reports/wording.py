"""Blocks that were made for the prompt, reworded for a page."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from symerr.document.math import Glyph, Measure, Number
from symerr.document.model import Advice, Block, Inline, Paragraph, Style, Symbol, Table, Text, Words, inlines
from symerr.document.text import TextWriter
from symerr.reports.expressions import typeset

_MAY_BE_A_NAME = re.compile(r"\b(\w+_\w+\b|\w+(?= = ))")


@dataclass(eq=False)
class Mention:
    """A result in a sentence, which may be defined only further down."""

    text: Text = ""


def rewritten(item: Any, change: Callable[[Any], Any]) -> Any:
    """Blocks, text or mathematics, with `change` applied to each part from the leaves up."""
    if isinstance(item, list | tuple):
        return type(item)(rewritten(each, change) for each in item)
    if not is_dataclass(item) or isinstance(item, Glyph | Number | Measure | type):
        return change(item)
    return change(replace(item, **{each.name: rewritten(getattr(item, each.name), change) for each in fields(item)}))


def without_code(blocks: Sequence[Block], plain_names: Mapping[str, str]) -> list[Block]:
    """Names that are expressions are typeset, and advice is left out."""

    def renamed(part: object) -> object:
        return Symbol(plain_names.get(part.name, part.name)) if isinstance(part, Symbol) else part

    def change(part: object) -> object:
        if isinstance(part, Symbol):
            return rewritten(typeset(part.name), renamed)
        if isinstance(part, Number | Measure) and "Δ°" in part.unit:
            return replace(part, unit=str(_as_printed(part.unit)))
        if isinstance(part, Table) and not part.is_prose:
            header, rows = rewritten((part.header, part.rows), _as_printed)
            return replace(part, header=header, rows=rows)
        return "" if isinstance(part, Advice) else Words(part.text, part.text) if isinstance(part, Mention) else part

    changed = rewritten(list(blocks), change)
    return [block for block in changed if not isinstance(block, Paragraph) or any(map(_has_ink, inlines(block.text)))]


def _as_printed(part: object) -> object:
    """A difference of temperatures is written in °C, as a temperature is."""
    return part.replace("Δ°", "°") if isinstance(part, str) else part


def _has_ink(part: Inline) -> bool:
    return not isinstance(part, str) or bool(part.strip())


def with_symbols(block: Block, names: Collection[str]) -> Block:
    """In a note that was written as plain text, what can only be one of these names is set as its symbol."""

    def change(part: object) -> object:
        if not isinstance(part, Words | Paragraph):
            return part
        pieces: list[Inline] = []
        for each in inlines(part.text):
            split = _MAY_BE_A_NAME.split(each) if isinstance(each, str) else [each]
            pieces += (Symbol(str(piece)) if at % 2 and piece in names else piece for at, piece in enumerate(split))
        return replace(part, text=pieces)

    return rewritten(block, change) if isinstance(block, Paragraph) else block


def as_a_sentence(block: Block) -> Block:
    """A result's lines and captions end in a full stop, which the prompt does without."""
    if not isinstance(block, Table | Paragraph):
        return block
    text = block.caption if isinstance(block, Table) else block.text
    if TextWriter(Style()).text(text).rstrip()[-1:] in ".:":
        return block
    ended = [*inlines(text), Words(".")]
    return replace(block, caption=ended) if isinstance(block, Table) else replace(block, text=ended)
