"""`table`: definitions applied to every row of a file or a data frame."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symerr.errors import SymerrError, warn_of
from symerr.quantities.arguments import as_factor, as_probability
from symerr.quantities.foreign import is_lazy
from symerr.sampling.replay import Progress
from symerr.session.tabulator import Tabulator
from symerr.tables.forks import with_polars
from symerr.tables.results import Expansion

if TYPE_CHECKING:
    import pandas as pd
    from dask.dataframe import DataFrame as DaskFrame


def table(
    data: Any,
    definitions: str,
    output: str | os.PathLike[str] | None = None,
    *,
    by: str | Sequence[str] = (),
    expanded: bool = False,
    p: float | None = None,
    k: float | None = None,
    constants: Mapping[str, object] | None = None,
    functions: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    max_rows: int | None = None,
    **options: Any,
) -> Any:
    """Apply definitions to every row of a table, and add each result with its u_NAME column.

    A data frame gives a frame of the same kind. A file is written to `output` batch by batch, or with no `output`
    gives a Polars frame; the `options` are those of `load`. With `by`, means and sums are taken within each group.
    With `expanded`, a coverage probability `p` or a factor `k`, each result also gets U_NAME, k_NAME and dof_NAME.

    `definitions` is text in the language. It may use the columns, the single quantities in `constants`, and the
    `functions`. Columns with an @ in their names keep the correlations for a later step. `progress` is called with
    the work done and its total, and a table with more than `max_rows` is refused.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"m": [2.0, 4.0], "u_m": 0.1, "V": [1.0, 2.5]})
    >>> se.table(frame, "rho = m/V")[["rho", "u_rho"]]
       rho  u_rho
    0  2.0   0.10
    1  1.6   0.04
    """
    from symerr.tables import columns, extending, frames

    keys = [by] if isinstance(by, str) else list(by or ())
    if p is not None and k is not None:
        raise SymerrError("give either p or k")
    coverage = Expansion(as_probability(0.95 if p is None else p), None if k is None else as_factor(k))
    expansion = coverage if expanded or p is not None or k is not None else None
    tabulator = partial(Tabulator, definitions, by=keys, constants=constants, functions=functions, expansion=expansion)
    if isinstance(data, str | os.PathLike):
        arguments = (Path(data), tabulator, output, options, max_rows)
        result, cautions = with_polars(extending.extend_file, *arguments, progress=progress)
        warn_of(cautions, stacklevel=2)
        return result
    if output is not None or options:
        raise SymerrError("output, and the options of load, apply to a file; a data frame gives a data frame")
    if isinstance(data, Mapping):
        raise SymerrError("table takes a file's path or a data frame", hint="on a mapping of columns, call a formula")
    if is_lazy(data):
        if max_rows is not None:
            raise SymerrError("the rows of a Dask frame are not known, so they cannot be capped")
        return _of_partitions(data, tabulator(frames.column_names(data.columns)))
    frame = frames.as_frame(data)
    columns.require_rows_allowed(len(frame), max_rows)
    extended = extending.extend_frame(frame, tabulator(frames.column_names(frame.columns)))
    return extended.lazy() if hasattr(type(data), "collect") and hasattr(extended, "lazy") else extended


def _of_partition(partition: pd.DataFrame, tabulator: bytes | Tabulator) -> object:
    from symerr.tables.extending import extend_frame
    from symerr.tables.frames import as_frame

    return extend_frame(as_frame(partition), pickle.loads(tabulator) if isinstance(tabulator, bytes) else tabulator)


def _of_partitions(frame: DaskFrame, tabulator: Tabulator) -> DaskFrame:
    """The constants are made here, on the empty frame, and each partition gets a copy that shares their sources."""
    import cloudpickle

    if not tabulator.is_row_by_row:
        raise SymerrError("on Dask, a table goes row by row", hint="for a mean, call a formula on the frame's columns")
    meta = _of_partition(frame._meta, tabulator)
    return frame.map_partitions(_of_partition, cloudpickle.dumps(tabulator), meta=meta)
