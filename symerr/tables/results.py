"""Results as the columns of a table: the value, its u, and the parts of u from which `load` restores it."""

import hashlib
import warnings
from typing import Any

import numpy as np

from symerr.errors import SymerrError, SymerrWarning
from symerr.propagation.covariance import are_rows_independent
from symerr.quantities.chain_rule import sensitivity
from symerr.quantities.moments import channels_of, norm
from symerr.quantities.quantity import Quantity
from symerr.quantities.sensitivity import Sensitivity
from symerr.tables.headers import per_row_header, shared_header

MAX_SHARED_SOURCES = 200


def result_columns(name: str, result: Quantity, rows: int, with_value: bool = True) -> dict[str, Any]:
    unit = f" [{result.unit}]" if result.unit else ""
    columns = {f"{name}{unit}": result.value} if with_value else {}
    whole = sensitivity(result)
    columns[f"u_{name}{unit}"] = result.u
    alone = {p: w for p, w in whole.per_row.items() if isinstance(p.rows, int) and _is_only_path(whole, p)}
    shared = Sensitivity({s: w for s, w in whole.shared.items() if s.method == "linear"}, alone)
    rest = Sensitivity(
        {s: w for s, w in whole.shared.items() if s not in shared.shared},
        {p: w for p, w in whole.per_row.items() if p not in alone},
    )
    if rows > 1 and not are_rows_independent(rest):
        message = (
            f"the rows of {name} are correlated in a way that a table cannot keep; save it with dumps to keep that"
        )
        warnings.warn(message, SymerrWarning, stacklevel=2)
    if parts := _shared_parts(name, shared):
        columns |= {per_row_header(name): norm(rest), **parts}
    missing = np.isnan(result.value)
    return {header: np.where(missing, np.nan, np.broadcast_to(column, rows)) for header, column in columns.items()}


def _is_only_path(whole: Sensitivity, path: Any) -> bool:
    return sum(other.source.owner == path.source.owner for other in whole.per_row) == 1


def _shared_parts(name: str, shared: Sensitivity) -> dict[str, Any]:
    channels = channels_of(shared)
    if len(channels) > MAX_SHARED_SOURCES:
        message = f"{name} has {len(channels):,} shared sources, but a table holds at most {MAX_SHARED_SOURCES}"
        raise SymerrError(message, hint="save it with dumps")
    members = {source.owner: source for source in reversed(shared.sources())}
    parts = {}
    for channel, ((path, weight),) in channels.items():
        owner, column = channel if isinstance(channel, tuple) else (channel, 0)
        source = members[owner]
        identity = f"{int(owner)} {column} {path and path.route}"
        key = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:6])
        size = (
            1.0
            if path is None or path.mix is None
            else np.linalg.norm(Sensitivity({}, {path: 1.0}).spread_over(path.source))
        )
        label = "correlated" if source.group else source.name if (source.name or "").isidentifier() else "shared"
        parts[shared_header(name, label, source.dof, key)] = weight * size
    return parts
