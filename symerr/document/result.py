"""What every result is: a thing that describes itself once, as blocks, and as data."""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from symerr.document.model import Block, Style
from symerr.document.text import render_text
from symerr.errors import SymerrError


def as_json(item: Any) -> Any:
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


def _public_fields(item: Any) -> dict[str, Any]:
    return {field.name: getattr(item, field.name) for field in dataclasses.fields(item) if field.name[0] != "_"}


class Result:
    __slots__ = ()

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def data(self) -> Mapping[str, Any]:
        """What `to_json` holds besides the kind: by default the public fields of a dataclass, or else the text."""
        return _public_fields(self) if dataclasses.is_dataclass(self) else {"text": self.render()}

    def to_json(self) -> dict[str, Any]:
        return {"kind": re.sub(r"(?<=.)(?=[A-Z])", "_", type(self).__name__).lower(), **as_json(self.data())}

    def render(self, format: str = "text", **style: Any) -> str:
        if format != "text":
            raise SymerrError(f"there is no format {format!r}")
        return render_text(self.blocks(), Style(**style))

    def __repr__(self) -> str:
        return self.render()


class Document(Result):
    """Blocks that stand for nothing but themselves."""

    def __init__(self, *blocks: Block) -> None:
        self._blocks = blocks

    def blocks(self) -> list[Block]:
        return list(self._blocks)
