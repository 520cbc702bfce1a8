"""What a source knows of the data behind it, so that results which refuse to meet still do once they are loaded."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np

from symerr.inputs.loaded_columns import LoadedColumn
from symerr.inputs.overlap import Observed, Sketch

_KEYS = ("behind", "readings", "beside")


def saved_observed(observed: object) -> dict[str, object]:
    if isinstance(observed, LoadedColumn):
        keys = {field: sorted(map("{:x}".format, getattr(observed, field))) for field in _KEYS}
        return {"column": observed.name, **keys, "beyond": list(observed.beyond)}
    assert isinstance(observed, Observed)
    hashes = {name: np.array(sketch, dtype="<u8").tobytes() for name, sketch in observed.sketches.items()}
    return {
        "column": observed.name,
        "sketches": {name: base64.b64encode(each).decode() for name, each in hashes.items()},
    }


def restored_observed(record: Mapping[str, Any]) -> LoadedColumn | Observed:
    name = str(record["column"] or "")
    if "behind" in record:
        behind, readings, beside = (frozenset([int(each, 16) for each in record[field]]) for field in _KEYS)
        return LoadedColumn(name, behind, readings, beside, tuple(map(int, record["beyond"])))
    sketches = {predictor: _sketch(text) for predictor, text in record["sketches"].items()}
    if "" not in sketches:
        raise ValueError("the sketch of a fit's readings is missing")
    return Observed(name, sketches.copy)


def _sketch(text: str) -> Sketch:
    return Sketch(*np.frombuffer(base64.b64decode(text, validate=True), dtype="<u8").reshape(3, -1))
