"""Whether a comma or a point is the decimal mark, and numbers read by it."""

import re

import polars as pl

from symerr.tables.cells import NUMBER, SPACES


def _grouped(mark: str, decimal: str) -> str:
    return rf"^[-+−]?[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+(?:[{decimal}][0-9]*)?$"


def _proves(decimal: str, numbers: pl.Series) -> bool:
    other = "." if decimal == "," else ","
    has_mark = numbers.str.count_matches(decimal, literal=True) == 1
    own = has_mark & ~numbers.str.contains(_grouped(decimal, other))
    return bool((own | (numbers.str.count_matches(other, literal=True) > 1)).any())


def marks_proven(numbers: pl.Series) -> list[str]:
    """Each mark without which some number cannot be read: 0,5 and 1.234,5 prove a comma, but 1,234 does not."""
    return [mark for mark in ".," if _proves(mark, numbers)]


def to_float(numbers: pl.Series, decimal: str) -> pl.Series:
    """Null where a number is not written with this decimal mark."""
    thousands = ("." if decimal == "," else ",") + SPACES
    cell = pl.first()
    if numbers.str.contains(f"[{thousands}]").any():
        ungrouped = cell.str.replace_all(f"[{thousands}]", "")
        is_grouped = cell.str.contains(_grouped(thousands, decimal))
        cell = pl.when(is_grouped).then(ungrouped).when(~cell.str.contains(f"[{thousands}]")).then(cell)
    cell = cell.str.replace_many([decimal, "−", "d", "D"], [".", "-", "e", "e"])
    return numbers.to_frame().select(cell.cast(pl.Float64, strict=False)).to_series()


def with_points(cell: str, decimal: str | None) -> str:
    """Its numbers with a decimal point and no comma. One that could be read in two ways keeps its comma."""

    def respelt(match: re.Match[str]) -> str:
        number = match[0]
        if decimal != "," and re.match(_grouped(",", "."), number):
            return number.replace(",", "") if decimal or "." in number or number.count(",") > 1 else number
        if (decimal == "," or "," in number) and re.match(_grouped("." + SPACES, ","), number):
            number = number.replace(".", "")
        return number if decimal == "." else number.replace(",", ".")

    return re.sub(NUMBER, respelt, cell)
