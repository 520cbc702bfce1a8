"""Quantities as versioned JSON. The format is described in docs/saved-results.md."""

import json
import math
import zlib
from collections.abc import Mapping
from typing import cast

import numpy as np

from symerr.algebra.constructs import CALCULUS
from symerr.algebra.program import Program
from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.exchange.lazy.detached import without_lazy_rows
from symerr.graph.node import Node, Origin
from symerr.graph.primitive import Primitive
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry
from symerr.inputs.given import as_quantity
from symerr.primitives.elementwise import Operation
from symerr.primitives.linear import Concatenate
from symerr.quantities.arguments import is_complex
from symerr.quantities.complex import as_complex
from symerr.quantities.labels import labels_of, saved_labels
from symerr.saved.observed import saved_observed
from symerr.units.dimensions import has_units
from symerr.units.unit import Unit, parse_unit, stored_text

VERSION = 3
UNIT_RULES = 2  # an operation without this mark follows first_rules.py
_FIRST_SHAPES = ("normal", "lognormal", "rectangular", "triangular", "arcsine")


def checksum(content: Mapping[str, object]) -> str:
    """Of everything but itself, whatever the spacing and the order of keys."""
    body = {key: value for key, value in content.items() if key != "checksum"}
    return f"{zlib.crc32(json.dumps(body, sort_keys=True, separators=(',', ':')).encode()):08x}"


def _numbers(numbers: Numbers) -> object:
    """An array keeps its shape apart from its cells, so that an empty one survives."""
    if not isinstance(numbers, np.ndarray) or not numbers.ndim:
        if numbers != numbers:
            return {"shape": [], "cells": [None]}
        return numbers if isinstance(numbers, int) else float(numbers)
    cells = [None if cell != cell else cell for cell in numbers.ravel().tolist()]
    return {"shape": list(numbers.shape), "cells": cells}


def _unit(given: Unit | str) -> str:
    return stored_text(parse_unit(given))


def _program(program: Program) -> dict[str, object]:
    steps = []
    for op, args, data in program.steps[program.arity :]:
        if op == "host":
            raise SymerrError(f"a result of the host's numeric function {data.name} cannot be saved as JSON")
        if op == CALCULUS:
            data = {**vars(data), "kind": data.kind, "program": _program(data.program), "outputs": data.program.outputs}
        steps.append(
            [op, list(args), _program(data) if op == "root" else _unit(data) if op in ("unit", "convert") else data]
        )
    labels = {str(step): label for step, label in program.labels.items()}
    return {"inputs": program.arity, "steps": steps, "output": program.outputs[0], "labels": labels}


class _Encoder:
    def __init__(self) -> None:
        self.factors: dict[int, tuple[int, Array]] = {}
        self.operations: dict[Operation, int] = {}

    def source(self, source: Source) -> dict[str, object]:
        record = {"key": f"{source:x}", "u": _numbers(source.u), "distribution": source.distribution}
        record |= {"dof": source.dof if source.dof < math.inf else None, "pool": source.pool and f"{source.pool:x}"}
        optional = "description", "evaluation", "divisor", "power"
        record |= {key: given for key in optional if (given := getattr(source, key))}
        if source.is_bare:
            record["bare"] = True
        if source.form:
            record["form"] = list(map(_numbers, source.form))
        if source.row_pool:
            record["row_pool"] = f"{source.row_pool:x}"
        if batches := source.batches:
            record["batches"] = {"labels": _numbers(batches.labels.astype(float)), "dof": _numbers(batches.dof)}
        if source.extract:
            of, first, last, beside = source.extract
            record["extract"] = {"of": f"{of:x}", "rows": [first, last], "beside": sorted(map("{:x}".format, beside))}
        if source.observed is not None:
            record["observed"] = saved_observed(source.observed)
        if group := source.group:
            factor, _ = self.factors.setdefault(id(group.factor), (len(self.factors), group.factor))
            record["group"] = {"key": f"{group.key:x}", "factor": factor, "member": source.member}
        return record

    def node(self, node: Node, origin: Origin, at: dict[Node, int]) -> dict[str, object]:
        settings = self.source(origin) if isinstance(origin, Source) else self._settings(origin)
        kind = "source" if isinstance(origin, Source) else origin.kind
        record: dict[str, object] = {"kind": kind, "name": origin.name, "unit": _unit(origin.unit)}
        return record | {"value": _numbers(node.value), "args": [at[arg] for arg in node.arguments]} | settings

    def _settings(self, primitive: Primitive) -> dict[str, object]:
        return {key: self._setting(each) for key, each in primitive.saved().items()}

    def _setting(self, setting: object) -> object:
        if isinstance(setting, Operation):
            return self.operations.setdefault(setting, len(self.operations))
        if isinstance(setting, Program):
            return _program(setting)
        return setting if setting is None or isinstance(setting, str) else _numbers(cast(Numbers, setting))


def _operation(operation: Operation) -> dict[str, object]:
    record = {
        "program": _program(operation.written),
        "units": list(map(_unit, operation.units)),
        "name": operation.name,
        "unit_rules": UNIT_RULES,
    }
    exact = {str(position): value for position, value in (operation.exact or {}).items()}
    return record | {"input_names": list(operation.input_names), "exact": exact, "stated": operation.stated}


def _version_for(node: Node) -> int:
    if node.origin.unit.implied:
        return 3
    if isinstance(node.origin, Concatenate) and any(arg.shape for arg in node.arguments):
        return 2
    if isinstance(node.origin, Source):
        return 1 if node.origin.distribution in _FIRST_SHAPES and not node.origin.form else 3
    return node.origin.since


def _version_of_rules(operation: Operation) -> int:
    """The rules for units changed after version 2."""
    return 3 if any(operation.units) or has_units(operation.written) else 1


def dumps(mapping: Mapping[str, object]) -> str:
    """Quantities by name, with their whole models. Sources keep their identity, also with those still in memory.

    It gives JSON text, which `loads` reads. The mapping may also hold complex quantities and columns of text. For a
    fit, save its `params`.

    >>> text = se.dumps({"g": se.measured("9.81 ± 0.02 m/s^2")})
    >>> se.loads(text)
    {'g': 9.810 ± 0.020 m/s²}
    """
    if not isinstance(mapping, Mapping) or not all(isinstance(name, str) for name in mapping):
        raise SymerrError(
            "dumps takes a mapping from names to quantities", hint='write dumps({"y": y}) or dumps(fit.params)'
        )
    text = {
        n: c.tolist() for n, c in mapping.items() if isinstance(c, np.ndarray) and c.size and isinstance(c.flat[0], str)
    }
    pairs = {name: as_complex(given) for name, given in mapping.items() if is_complex(given)}
    results = {name: as_quantity(given, name) for name, given in mapping.items() if not (name in text or name in pairs)}
    roots = [*results.values(), *(part for z in pairs.values() for part in (z.real, z.imag))]
    at: dict[Node, int] = {node: index for index, node in enumerate(ancestry(roots))}
    encoder, detached = _Encoder(), without_lazy_rows(list(at))
    nodes = [encoder.node(node, detached.get(node, node.origin), at) for node in at]
    for root in filter(labels_of, roots):
        nodes[at[root]]["row_labels"] = saved_labels(root)
    places = text | {name: at[result] for name, result in results.items()}
    places |= {name: {"real": at[z.real], "imag": at[z.imag], "name": z.name} for name, z in pairs.items()}
    content = {
        "format": "symerr",
        "version": max(
            [3 if pairs else 1, *map(_version_for, at), *map(_version_of_rules, encoder.operations)]
        ),  # the lowest that can hold them
        "results": {name: places[name] for name in mapping},
        "nodes": nodes,
        "operations": list(map(_operation, encoder.operations)),
        "factors": [_numbers(factor) for _, factor in encoder.factors.values()],
    }
    return json.dumps({**content, "checksum": checksum(content)}, allow_nan=False)
