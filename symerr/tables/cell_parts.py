"""A column's cells taken apart into values, uncertainties and units, all still as text."""

from contextlib import suppress

import polars as pl

from symerr.arrays import Mask
from symerr.errors import SymerrError
from symerr.tables.cells import CONCISE, MISSING, NUMBER, PAIR, RESPELLINGS, SHARES, WITH_UNIT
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

    A last unit is that of both, as in `400 ± 20 ppm`. It is the u's alone if it is a percent sign, if the value has
    its own, or if it is a share such as ppm and the column `has_unit` already.
    """
    cell, nothing = pl.col("cell"), pl.lit(None, pl.String)
    frame = text.to_frame("cell")
    if not text.str.contains(r"[^-+0-9.,eE]|\+-").any():
        absent = dict.fromkeys(["u", "power", "u_power", "unit", "u_unit"], nothing)
        return frame.select(value=cell, concise=False, **absent)
    ending, pair, concise = (pl.col(name).struct for name in ("ending", "pair", "concise"))
    frame = frame.with_columns(ending=cell.str.extract_groups(WITH_UNIT))
    frame = frame.select(cell=pl.coalesce(ending["number"], cell), last=pl.coalesce(ending["unit"], ending["sign"]))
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
    )


def units_of(texts: pl.Series) -> list[tuple[Unit, Mask]]:
    """Those that are known, each with its rows, in the order in which they come."""
    distinct, found = texts.drop_nulls().unique(maintain_order=True), []
    for text in distinct if len(distinct) <= _MOST_UNITS else ():
        with suppress(SymerrError):
            found.append((parse_unit(text), (texts == text).fill_null(False).to_numpy()))
    return found
