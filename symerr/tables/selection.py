"""The columns to read, under the names and units that the user gives them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from symerr.errors import SymerrError, counted, did_you_mean, listed
from symerr.tables.batches import Batch, Cells
from symerr.tables.header_text import bare_unit, header_parts, require_unit
from symerr.tables.headers import Header, read_headers, usable_name
from symerr.tables.options import Options
from symerr.tables.parts import with_columns_renamed


def selected(cells: Cells, options: Options) -> Cells:
    """A column that is asked for by its name brings the columns of its uncertainty."""
    if not (options.columns or options.names or options.units or cells.aside):
        return cells
    asked, followed = _asked(cells, options)
    followers = [at for header in followed for at in header.positions if at not in asked]
    kept = list(dict.fromkeys([*asked, *followers]))
    units = [*cells.units, *[""] * len(cells.names)]
    names = [name or f"col{at + 1}" for at, name in enumerate(cells.names)]
    if others := [name for at, name in enumerate(names) if at not in kept]:
        cells.notes.append(f"Not read: {listed(others)}.")
    new_names = {header.position: header.name for header in followed if _was_made_distinct(header)}
    new_names |= dict(zip(asked, options.names or ()))
    for header in followed:
        if header.u and (name := new_names.get(header.position)):
            new_names.setdefault(header.u.position, f"u_{_plain(name)}")
    renamed = {h.name: _plain(new_names[h.position]) for h in followed if h.position in new_names}
    displaced = {name: f"{name}.old" for name in renamed.values()}  # so that its parts are not taken for the new one's
    names = [with_columns_renamed(name, displaced | renamed) for name in names]
    new_units = dict(zip(asked, map(require_unit, options.units or ())))
    for at in {*new_names, *new_units}:
        old, new = header_parts(names[at]), header_parts(new_names.get(at, names[at]))
        own_unit = new.unit if at in new_names else ""
        units[at] = new_units.get(at) or own_unit or bare_unit(units[at]) or old.unit
        names[at] = f"{new.stem} {new.coverage or old.coverage} {new.width or old.width}".strip()
    if len({_plain(name) for name in options.names or ()}) < len(options.names or ()):
        raise SymerrError("names gives two columns the same name")
    batches = _columns_of(cells.batches, kept)
    names, units = [names[at] for at in kept], [units[at] for at in kept]
    return replace(cells, names=names, units=units, batches=batches, aside=(), unread=list(map(_plain, others)))


def _plain(name: str) -> str:
    return usable_name(header_parts(name).stem)


def _was_made_distinct(header: Header) -> bool:
    return bool(header.text) and header.name != _plain(header.text)


def _asked(cells: Cells, options: Options) -> tuple[list[int], list[Header]]:
    """The positions that `names` and `units` speak of, and the headers whose uncertainties follow them."""
    counts = {name: len(given) for name in ("names", "units") if (given := getattr(options, name))}
    followed: list[Header] = []
    if options.columns:
        is_by_name = any(isinstance(column, str) for column in options.columns)
        headers = read_headers(cells.names, cells.units)[0] if is_by_name else []
        asked = [_position(column, cells.names, headers) for column in options.columns]
        followed = [header for header in headers if header.position in asked]
        if len(set(asked)) < len(asked):
            raise SymerrError("columns names the same column twice")
    else:
        asked = [at for at in range(len(cells.names)) if at not in cells.aside]
        if set(counts.values()) - {len(asked)}:  # there may be one for each quantity, with its uncertainty
            headers = [header for header in read_headers(cells.names, cells.units)[0] if header.position in asked]
            if set(counts.values()) == {len(headers)}:
                asked, followed = [header.position for header in headers], headers
    for name, count in counts.items():
        if count != len(asked):
            message = f"{name} has {counted(count, 'item')}, for {counted(len(asked), 'column')}"
            raise SymerrError(message, hint="to read only some, give their positions, as in columns = [1, 3]")
    return asked, followed


def _position(column: str | int, texts: Sequence[str], headers: list[Header]) -> int:
    if isinstance(column, int):
        if column > len(texts):
            raise SymerrError(f"there is no column {column}: the table has {counted(len(texts), 'column')}")
        return column - 1
    known = {header.u.name: header.u.position for header in headers if header.u}
    known |= {text: at for at, text in reversed(list(enumerate(texts))) if text}
    known |= {header.name: header.position for header in headers}
    if column not in known:
        hint = did_you_mean(column, known) or f"the columns are {listed(header.name for header in headers)}"
        raise SymerrError(f"there is no column {column}", hint=hint)
    return known[column]


def _columns_of(batches: Iterator[Batch], kept: list[int]) -> Iterator[Batch]:
    """The table ends where these columns do, though others may go on. An empty row within it is a missing one."""
    held: list[Batch] = []
    for whole in batches:
        batch = whole._replace(cells=whole.cells[:, kept])
        filled = batch.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
        end = filled[-1] + 1 if len(filled) else 0
        if end:
            yield from [*held, batch.head(end)]
            held = []
        if end < batch.cells.height:
            held.append(Batch(batch.cells[end:], batch.lines[end:], batch.done))
