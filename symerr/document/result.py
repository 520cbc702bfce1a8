"""What every result is: a thing that describes itself once, as blocks, and as data."""

import dataclasses
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from symerr.document.formats import format_for, save, writer
from symerr.document.model import Block, Style, style_of


def as_json(item: object) -> Any:
    """Plain data for json.dumps; what is NaN or infinite becomes None."""
    if isinstance(item, Result):
        return item.to_json()
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if dataclasses.is_dataclass(item):
        item = _public_fields(item)
    if isinstance(item, Mapping):
        return {str(key): as_json(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [as_json(value) for value in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def _public_fields(item: Any) -> dict[str, object]:
    return {field.name: getattr(item, field.name) for field in dataclasses.fields(item) if field.name[0] != "_"}


class Result:
    """What every result can do: print itself, give itself in another format, and go to a file."""

    __slots__ = ()

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def blocks_in(self, style: Style, is_typeset: bool = False) -> list[Block]:
        """For a result whose blocks, and not just their numbers, depend on the style and the format."""
        return self.blocks()

    def report_blocks(self) -> list[Block]:
        """What a report shows of it, if that is not what the prompt does."""
        return self.blocks()

    def data(self) -> Mapping[str, object]:
        """What `to_json` holds besides the kind: by default the public fields of a dataclass, or else the text."""
        return _public_fields(self) if dataclasses.is_dataclass(self) else {"text": self.render()}

    def to_json(self) -> dict[str, Any]:
        """Give it as plain data for `json.dumps`, with its kind. A number that is missing or infinite is None."""
        return {"kind": re.sub(r"(?<=.)(?=[A-Z])", "_", type(self).__name__).lower(), **as_json(self.data())}

    def _styled(self, options: Mapping[str, Any]) -> Style:
        return style_of(options)

    def render(self, format: str = "text", *, whole: bool = False, **style: Any) -> str:
        """Give it as "text", "latex", "markdown", "html" or "typst".

        That is a fragment to include, unless you ask for a `whole` file. Further keywords, such as `digits`, `concise`
        and `decimal_comma`, set the style.
        """
        chosen = writer(format, self._styled(style))
        return (chosen.whole if whole else chosen.fragment)(self.blocks_in(chosen.style, format != "text"))

    def save(self, path: str | os.PathLike[str], *, fragment: bool = False, **style: Any) -> None:
        """Write it to a file, whose ending picks the format: .txt, .tex, .md, .html, .typ, .pdf or .docx.

        A `fragment` has no preamble, so that it can be included elsewhere. Further keywords set the style.
        """
        chosen = self._styled(style)
        save(self.blocks_in(chosen, format_for(Path(path)) != "text"), path, chosen, fragment)

    def _repr_html_(self) -> str:
        return self.render("html")

    def __repr__(self) -> str:
        return self.render()


class Document(Result):
    """Blocks that stand for nothing but themselves, with any style that they keep by default."""

    def __init__(self, *blocks: Block, **style: Any) -> None:
        self._blocks, self._style = blocks, style
        style_of(style)

    def _styled(self, options: Mapping[str, Any]) -> Style:
        return style_of({**self._style, **options})

    def blocks(self) -> list[Block]:
        return list(self._blocks)
