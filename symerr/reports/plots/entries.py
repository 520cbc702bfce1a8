"""Series sorted out for a figure: the colour and the labels of each, and which of them share a panel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from symerr.document.math import Accent, Math, Symbol
from symerr.document.model import Text, Words
from symerr.errors import SymerrError, counted
from symerr.reports.plots.labels import Labels
from symerr.reports.plots.options import Options
from symerr.reports.plots.series import Series, require_few_enough
from symerr.units.unit import Unit, described


@dataclass(frozen=True, eq=False)
class Entry:
    """A series with its colour and its labels."""

    series: Series
    colour: int
    of_points: str
    of_curve: str
    of_bands: Sequence[str]


def symbol_of(name: Text) -> Math:
    return name if isinstance(name, Symbol) else Symbol("y")


def _band_labels(series: Series, labels: Labels, p: float) -> list[str]:
    y, share = symbol_of(series.y.name), labels.percent(p)
    kinds = (("confidence", Accent(y, "hat")), ("prediction", y))
    return [labels.text(Words(f"{share} {kind} band", [sign, f" ({share})"])) for kind, sign in kinds]


def entries_of(series: Sequence[Series], options: Options, labels: Labels) -> list[Entry]:
    """A fit that is alone has entries for its data, its curve and its bands. Any other series has one."""
    given = [labels.given(each, "a label") for each in options.labels]
    colours = {key: colour for colour, key in enumerate(dict.fromkeys(each.key for each in series))}
    require_few_enough(len(colours))
    if len(colours) == 1 and series[0].fitted and (1 < len(given) <= 4 or not (given or options.joins)):
        usual = [labels.text(Words("data")), labels.text(Words("fit"))]
        own = [[*given, *[*usual, *_band_labels(each, labels, options.p)][len(given) :]] for each in series]
        return [Entry(each, 0, names[0], names[1], names[2:]) for each, names in zip(series, own)]
    if given and len(given) != len(colours):
        hint = "give one for each fit, group, column and curve, in that order"
        raise SymerrError(f"this plot takes {counted(len(colours), 'label')}, not {len(given)}", hint=hint)
    if given:  # what the user gives one name is one thing, such as an upper and a lower limit
        colours = {key: given.index(given[at]) if given[at] else at for key, at in colours.items()}
    names = [given[colours[each.key]] if given else labels.text(each.name) for each in series]
    return [
        Entry(each, colours[each.key], name, name, _band_labels(each, labels, options.p)[:1])
        for each, name in zip(series, names)
    ]


def converts(a: Unit, b: Unit) -> bool:
    return a.dimension == b.dimension


def grouped(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Those that can share axes. A curve of plain numbers is in the unit of the first panel."""
    groups: list[list[Entry]] = []
    for entry in entries:
        own = entry.series
        for group in groups:
            first = group[0].series
            if not own.has_points and not own.y.unit:
                own = replace(own, y=replace(own.y, unit=first.y.unit))
            is_welcome = own.panel == first.panel or not own.has_points
            if is_welcome and converts(own.x.unit, first.x.unit) and converts(own.y.unit, first.y.unit):
                group.append(replace(entry, series=own))
                break
        else:
            if groups and not own.has_points:
                theirs = described(groups[0][0].series.y.unit)
                raise SymerrError(f"the curve is {described(own.y.unit)}, but what it is drawn beside is {theirs}")
            groups.append([entry])
    return groups


def _is_within(a: Series, b: Series) -> bool:
    """Whether each point of a is one of b."""
    if a.x.value.size > b.x.value.size or not np.any((b.x.value == a.x.value[0]) & (b.y.value == a.y.value[0])):
        return False
    return bool(np.isin(a.x.value + 1j * a.y.value, b.x.value + 1j * b.y.value).all())


def owners(entries: Sequence[Entry]) -> Iterator[tuple[Entry, bool]]:
    """Those whose points are drawn, and whether other fits share them. Rows that two fits use are drawn once."""
    fits = sorted((each for each in entries if each.series.fitted), key=lambda each: -each.series.x.value.size)
    owner: dict[Entry, Entry] = {}
    for entry in fits:
        owner[entry] = next((each for each in owner.values() if _is_within(entry.series, each.series)), entry)
    for entry in entries:
        if entry.series.has_points and owner.get(entry, entry) is entry:
            yield entry, list(owner.values()).count(entry) > 1
