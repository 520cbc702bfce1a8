"""Rows in groups by their labels."""

import math
import re
from collections.abc import Hashable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from symerr.arrays import Index

_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,9})?")


def groups_of(keys: Sequence[Sequence[object]]) -> Index | None:
    """Each row's group, from a column of labels for each key. Groups are numbered in the order of their labels."""
    groups = None
    for ranks in map(_ranks, keys):
        groups = ranks if groups is None else np.unique(groups * (len(ranks) + 1) + ranks, return_inverse=True)[1]
    return groups


def _ranks(cells: Sequence[object]) -> Index:
    labels = list(map(_label, cells))
    rank = {label: place for place, label in enumerate(sorted(set(labels), key=_order))}
    return np.fromiter(map(rank.__getitem__, labels), np.intp, len(labels))


def _label(cell: object) -> Hashable:
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, float) and math.isnan(cell):
        return None
    return cell if isinstance(cell, Hashable) else str(cell)


def _order(label: Any) -> tuple[int, Any, Any]:
    """Numbers come first, also if they are written as text; then each type in its own order; and last no label."""
    if isinstance(label, str) and _NUMBER.fullmatch(label):
        return 0, Decimal(label.replace(",", ".")), label  # 007 and 7 are two labels
    if isinstance(label, Real | Decimal):
        return 0, label, ""
    has_order = isinstance(label, date | time | timedelta)
    return (2, "", "") if label is None else (1, type(label).__name__, label if has_order else str(label))
