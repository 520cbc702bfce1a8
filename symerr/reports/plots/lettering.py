"""How Matplotlib is to set a label: never through TeX, and in a font that has its letters."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from matplotlib import font_manager

_BEYOND_CYRILLIC = "\u0530"
_SIGNS = range(0x2000, 0x2C00)  # which Matplotlib's own fonts have


def _has(path: str, letters: frozenset[str]) -> bool:
    font = font_manager.get_font(path)
    return all(font.get_char_index(ord(letter)) for letter in letters)


@lru_cache(maxsize=64)
def _family_with(letters: frozenset[str]) -> str | None:
    """None if the usual font has them, or no installed font does."""
    if _has(font_manager.findfont(font_manager.FontProperties()), letters):
        return None
    fonts = (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    return next((font.name for font in fonts if font.style == "normal" and _has(font.fname, letters)), None)


def lettering(labels: Iterable[str]) -> dict[str, Any]:
    """Keywords for the texts that show these."""
    rare = frozenset(char for char in "".join(labels) if char >= _BEYOND_CYRILLIC and ord(char) not in _SIGNS)
    family = _family_with(rare) if rare else None
    return {"usetex": False, "parse_math": True, **({"fontfamily": [family, "DejaVu Sans"]} if family else {})}
