"""Results as the columns of a table: the value, its u, and the parts of u from which `load` restores it."""

import hashlib
import warnings
from typing import Any

import numpy as np

from symerr.errors import SymerrError, SymerrWarning
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import are_rows_independent, channels_of, norms
from symerr.quantities.quantity import Quantity
from symerr.tables.headers import per_row_header, shared_header

MAX_SHARED_SOURCES = 200


def result_columns(name: str, result: Quantity, rows: int, with_value: bool = True) -> dict[str, Any]:
    unit = f" [{result.unit}]" if result.unit else ""
    columns = {f"{name}{unit}": result.value} if with_value else {}
    columns[f"u_{name}{unit}"] = result.u
    whole = jacobian(result)
    shared = whole.only(whole.shared)
    rest = whole.only(whole.per_row)
    if rows > 1 and not are_rows_independent(rest):
        message = (
            f"the rows of {name} are correlated in a way that a table cannot keep; save it with dumps to keep that"
        )
        warnings.warn(message, SymerrWarning, stacklevel=2)
    if parts := _shared_parts(name, shared):
        columns |= {per_row_header(name): norms(rest), **parts}
    missing = np.isnan(result.value)
    return {header: np.where(missing, np.nan, np.broadcast_to(column, rows)) for header, column in columns.items()}


def _shared_parts(name: str, shared: Jacobian) -> dict[str, Any]:
    channels = channels_of(shared).shared
    if len(channels) > MAX_SHARED_SOURCES:
        message = f"{name} has {len(channels):,} shared sources, but a table holds at most {MAX_SHARED_SOURCES}"
        raise SymerrError(message, hint="save it with dumps")
    members = {source.owner: source for source in reversed(shared.sources())}
    parts = {}
    for channel, weight in channels.items():
        owner, column = channel if isinstance(channel, tuple) else (channel, 0)
        source = members[owner]
        identity = f"{int(owner)} {column} None"
        key = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:6])
        label = "correlated" if source.group else source.name if (source.name or "").isidentifier() else "shared"
        parts[shared_header(name, label, source.dof, key)] = weight
    return parts
