"""A column's cells taken apart into values, uncertainties and units, all still as text."""

from contextlib import suppress

import polars as pl

from symerr.arrays import Mask
from symerr.errors import SymerrError
from symerr.tables.cells import CONCISE, MISSING, NUMBER, PAIR, RESPELLINGS, SHARES, SIDES, WITH_UNIT
from symerr.units.unit import Unit, parse_unit

_MOST_UNITS = 20  # in one column; with more, they are words


def cleaned(cells: pl.Series) -> pl.Series:
    """Without padding, and null where a cell is marked as missing."""
    stripped = pl.first().str.strip_chars().str.strip_chars('"')
    for pattern, replacement in RESPELLINGS.items():
        stripped = stripped.str.replace_all(pattern, replacement)
    text = cells.to_frame().select(stripped)
    return text.select(pl.when(~pl.first().str.to_lowercase().is_in(MISSING)).then(pl.first())).to_series()


def is_numbers(values: pl.Series) -> bool:
    return 2 * values.str.contains(f"^{NUMBER}$").sum() >= values.count()


def parts_of(text: pl.Series, has_unit: bool = False) -> pl.DataFrame:
    """Each cell's value and u, the exponent and the unit of each, and whether it is written as 9.81(5).

    Of 5 +0.2 -0.1, the u is the plus, and there is a "minus" too.

    A last unit is that of both, as in `400 ± 20 ppm`. It is the u's alone if it is a percent sign, if the value has
    its own, or if it is a share such as ppm and the column `has_unit` already.
    """
    cell, nothing = pl.col("cell"), pl.lit(None, pl.String)
    frame = text.to_frame("cell")
    if not text.str.contains(r"[^-+0-9.,eE]|\+-|[0-9]\+").any():
        absent = dict.fromkeys(["u", "minus", "power", "u_power", "unit", "u_unit"], nothing)
        return frame.select(value=cell, concise=False, **absent)
    frame = _with_sides_apart(frame) if text.str.contains(r"\+\s*[0-9.,]").any() else frame.with_columns(minus=nothing)
    ending, pair, concise = (pl.col(name).struct for name in ("ending", "pair", "concise"))
    frame = frame.with_columns(ending=cell.str.extract_groups(WITH_UNIT))
    frame = frame.select(
        "minus", cell=pl.coalesce(ending["number"], cell), last=pl.coalesce(ending["unit"], ending["sign"])
    )
    frame = frame.with_columns(pair=cell.str.extract_groups(PAIR), concise=cell.str.extract_groups(CONCISE))
    last = pl.col("last")
    is_of_u = pair["inner"].is_not_null() | last.is_in(SHARES if has_unit else ["%"])
    is_of_u = (is_of_u & pair["u"].is_not_null() & ~cell.str.starts_with("(")).fill_null(False)
    return frame.select(
        value=pl.coalesce(pair["value"], concise["value"], cell),
        u=pl.coalesce(pair["u"], concise["u"]),
        power=pl.coalesce(pair["power"], concise["power"]),
        u_power=pl.when(pair["percent"].is_null()).then(pl.coalesce(pair["power"], concise["power"])),
        unit=pl.coalesce(pair["inner"], pl.when(~is_of_u).then(last)),
        u_unit=pl.coalesce(pair["percent"], pl.when(is_of_u).then(last)),
        concise=concise["u"].is_not_null(),
        minus=pl.col("minus"),
    )


def _with_sides_apart(frame: pl.DataFrame) -> pl.DataFrame:
    """5 +0.2 -0.1 mm becomes (5 ± 0.2) mm, with its minus beside it. If just one side is in %, it stays as it is."""
    frame = frame.with_columns(pl.col("cell").str.extract_groups(each).alias(str(at)) for at, each in enumerate(SIDES))
    names = "value", "plus", "plus_in", "minus", "minus_in", "power", "unit"
    value, plus, plus_in, minus, minus_in, power, unit = (
        pl.coalesce(pl.col("0").struct[name], pl.col("1").struct[name]) for name in names
    )
    pair = pl.format("({} ± {}{}){}{}", value, plus, plus_in, power.fill_null(""), (" " + unit).fill_null(""))
    is_asymmetric = plus_in == minus_in
    return frame.select(
        cell=pl.when(is_asymmetric).then(pair).otherwise("cell"), minus=pl.when(is_asymmetric).then(minus)
    )


def units_of(texts: pl.Series) -> list[tuple[Unit, Mask]]:
    """Those that are known, each with its rows, in the order in which they come."""
    distinct, found = texts.drop_nulls().unique(maintain_order=True), []
    for text in distinct if len(distinct) <= _MOST_UNITS else ():
        with suppress(SymerrError):
            found.append((parse_unit(text), (texts == text).fill_null(False).to_numpy()))
    return found
