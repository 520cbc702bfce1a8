"""Quantities from the JSON of writing.py. Nothing in the text is trusted: every index, size and name is checked."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symerr.algebra.constructs import CALCULUS, KINDS, Construct
from symerr.algebra.functions import FUNCTIONS
from symerr.algebra.program import Program, Step
from symerr.arrays import Numbers
from symerr.errors import SymerrError
from symerr.graph.node import EXACT, Origin
from symerr.graph.primitive import Primitive
from symerr.graph.sources import Batches, Extract, Group, Source, new_source
from symerr.primitives import import_all
from symerr.primitives.elementwise import Operation
from symerr.quantities.arguments import as_dof, as_factor, as_measurement, as_numbers
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.labels import restored_labels, with_labels
from symerr.quantities.quantity import Quantity
from symerr.sampling.shapes import SHAPES
from symerr.saved.first_rules import upgraded
from symerr.saved.mil import MIL_SIZES, WithMil, as_written
from symerr.saved.observed import restored_observed
from symerr.saved.writing import UNIT_RULES, VERSION, checksum
from symerr.units.names import Base, any_base_of, stored_base_of
from symerr.units.unit import stored_unit

_ARITIES = {"const": 0, "pi": 0, "unit": 1, "convert": 1, **{name: row.arity for name, row in FUNCTIONS.items()}}
_LONGEST_AXIS = 10**8  # an empty array has no cells to bear its shape out
_DEEPEST = 12  # each level multiplies the work of a solver
_LAW_INPUTS = 1000  # a fit's weights may read columns that are not among its arguments


def _concrete(kind: type) -> list[type[Primitive]]:
    subclasses: list[type] = kind.__subclasses__()
    return [kind] * hasattr(kind, "kind") + [each for below in subclasses for each in _concrete(below)]


import_all()
_PRIMITIVES: dict[str, type[Primitive]] = {each.kind: each for each in _concrete(Primitive)}


def loads(text: str | bytes) -> dict[str, Any]:
    """The quantities that `dumps` wrote, by name. They are still correlated with those in memory.

    Text that is damaged, or is of a newer version of the format, is an error.

    >>> x = se.measured(4, 0.3)
    >>> se.loads(se.dumps({"y": 2 * x}))["y"] - 2 * x
    0 ± 0
    """
    try:
        content = json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise SymerrError(f"these saved results are damaged, or are not JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != "symerr":
        raise SymerrError("this JSON does not hold symerr's saved results")
    if type(version := content.get("version")) is int and version > VERSION:
        message = f"these results have format version {version}, but this symerr reads up to {VERSION}"
        raise SymerrError(message, hint="upgrade symerr")
    with _damage_reported():
        _require(type(version) is int and version > 0, "the version is missing")
        _require(content.get("checksum") in (None, checksum(content)), "the checksum does not match")
        decoder = _Decoder(content, MIL_SIZES[0])
        nodes = decoder.nodes()
        with_other_mil = _Decoder(content, MIL_SIZES[1]).nodes() if decoder.may_hold_mil() else None
    nodes = nodes if with_other_mil is None else as_written(nodes, with_other_mil)
    with _damage_reported():
        return {name: _result(found, nodes) for name, found in content["results"].items()}


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except SymerrError as error:
        raise SymerrError(f"these saved results are damaged: {error.message}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise SymerrError(f"these saved results are damaged: a part is missing or malformed ({error!r})") from None


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise SymerrError(otherwise)


def _numbers(record: object) -> Numbers:
    if isinstance(record, dict):
        cells, shape = record["cells"], record["shape"]
        _require(set(map(type, cells)) <= {int, float, type(None)}, "a cell is not a number")
        _require(all(type(size) is int and 0 <= size <= _LONGEST_AXIS for size in shape), "a shape is impossible")
        return as_numbers(np.array(cells, dtype=float).reshape(shape), "an array", may_be_missing=True)
    return _number(record)


def _number(record: object) -> float:
    if isinstance(record, bool) or not isinstance(record, int | float):
        raise SymerrError("a number is something else")
    return float(as_numbers(float(record), "a number"))


def _index(index: object, size: int) -> int:
    if type(index) is not int or not 0 <= index < size:
        raise SymerrError("an index is out of range")
    return index


def _name(name: object) -> str | None:
    if name is None or isinstance(name, str):
        return name
    raise SymerrError("a name is not text")


def _program(record: Any, most_inputs: int, lookup: Callable[[str], Base], depth: int = 0) -> Program:
    _require(depth <= _DEEPEST, f"roots and integrals are nested more than {_DEEPEST} deep")
    steps = [Step("input", (), position) for position in range(_index(record["inputs"], most_inputs + 1))]
    for op, args, data in record["steps"]:
        if op == "root":
            data = _program(data, len(args), lookup, depth + 1)
        elif op == CALCULUS:
            data = _construct(data, len(args), lookup, depth + 1)
        else:
            data = _number(data) if op == "const" else stored_unit(data, lookup) if op in ("unit", "convert") else None
        _require(
            len(args) == (max(data.arity, 1) if op in ("root", CALCULUS) else _ARITIES[op]),
            f"{op} has the wrong arguments",
        )
        steps.append(Step(op, tuple(_index(arg, len(steps)) for arg in args), data))
    labels = {_index(int(step), len(steps)): str(label) for step, label in record["labels"].items()}
    return Program(tuple(steps), record["inputs"], (_index(record["output"], len(steps)),), {}, labels)


def _construct(record: Any, arguments: int, lookup: Callable[[str], Base], depth: int) -> Construct:
    program = _program(record["program"], 2 * arguments, lookup, depth)
    program = replace(program, outputs=tuple(_index(each, len(program.steps)) for each in record["outputs"]))
    more: dict[str, Any] = {"infinite": tuple(record["infinite"])} if "infinite" in record else {}
    variables = tuple(map(str, record["variables"]))
    construct = KINDS[record["kind"]](program, variables, _index(record["which"], len(variables)), **more)
    _require(construct.is_sound and len(variables) <= program.arity, f"a step of kind {construct.kind} is damaged")
    return construct


def _operation(version: int, record: Any, mil: float) -> Operation:
    units = [stored_unit(text, WithMil(stored_base_of, mil)) for text in record["units"]]
    names = list(map(_name, record["input_names"]))
    is_current = record.get("unit_rules") == UNIT_RULES
    _require(is_current or (version < 3 and "unit_rules" not in record), "an operation's rules for units are unknown")
    _require(type(record["stated"]) is bool, "an operation is malformed")
    program = _program(record["program"], len(units), WithMil(stored_base_of if is_current else any_base_of, mil))
    _require(program.arity == len(units) == len(names), "an operation has the wrong inputs")
    exact = {int(position): _number(value) for position, value in record["exact"].items()}
    if not is_current:
        program, units = upgraded(program, units, exact)
    return Operation(program, units, _name(record["name"]), names, exact, record["stated"])


def _statement(record: Any, value: Numbers) -> dict[str, object]:
    """The parameters of a source's shape, and how it was stated."""
    shape, form = SHAPES[record["distribution"]], tuple(map(_numbers, record.get("form", ())))
    fits = len(form) == shape.parameters and all(np.shape(each) in ((), np.shape(value)) for each in form)
    if record["distribution"] == "lognormal" and not form:  # its u and its value give it its shape
        _require(not np.any(value <= 0), "a lognormal input is not positive")
    else:
        _require(fits and shape.allows(*form), "a distribution has impossible parameters")
    found: dict[str, object] = {"form": form} if form else {}
    found |= {key: _name(record[key]) for key in ("description", "evaluation") if record.get(key)}
    found |= {"is_bare": True} if record.get("bare") else {}
    if "power" in record:
        _require(0 <= record["power"] <= 1, "a u follows an impossible power of its value")
        found["power"] = float(record["power"])
    return found | ({"divisor": as_factor(record["divisor"])} if "divisor" in record else {})


def _batches(record: Any, rows: int) -> Batches:
    labels, dof = (np.ravel(_numbers(record[key])) for key in ("labels", "dof"))
    are_sound = labels.size == rows and ((labels >= 0) & (labels < dof.size)).all() and (dof > 0).all()
    _require(are_sound, "a source's batches are malformed")
    return Batches(labels.astype(np.intp), dof)


def _result(record: Any, nodes: list[Quantity]) -> Quantity | ComplexQuantity | NDArray[np.object_]:
    if isinstance(record, dict):
        real, imag = (nodes[_index(record[part], len(nodes))] for part in ("real", "imag"))
        return ComplexQuantity(real, imag, _name(record["name"]))
    if not isinstance(record, list):
        return nodes[_index(record, len(nodes))]
    text = np.array(record, dtype=object)
    _require(text.size and isinstance(text.flat[0], str), "a result is neither a quantity nor text")
    return text


class _Decoder:
    def __init__(self, content: dict[str, Any], mil: float) -> None:
        self._content, self._lookup = content, WithMil(stored_base_of, mil)
        self._factors = [np.asarray(_numbers(factor)) for factor in content["factors"]]
        self._operations = [_operation(content["version"], each, mil) for each in content["operations"]]
        self._shapes: dict[object, object] = {}

    def may_hold_mil(self) -> bool:
        return bool(re.search(r"mil\b", json.dumps(self._content["operations"])))

    def nodes(self) -> list[Quantity]:
        nodes: list[Quantity] = []
        for record in self._content["nodes"]:
            value, args = _numbers(record["value"]), tuple(nodes[_index(arg, len(nodes))] for arg in record["args"])
            origin = self._node_origin(record, value, args)
            node = Quantity.made(value, origin, args, getattr(origin, "u", None))
            nodes.append(
                with_labels(node, restored_labels(record["row_labels"], node.shape)) if "row_labels" in record else node
            )
        return nodes

    def _node_origin(self, record: Any, value: Numbers, args: tuple[Quantity, ...]) -> Origin:
        unit, name = stored_unit(record["unit"], self._lookup), _name(record["name"])
        if record["kind"] == "source" and not args:
            return self._source(record, value, name=name, unit=unit)
        _require(np.ndim(value) or record.get("groups") is None, "sizes differ")
        _require(record["kind"] in _PRIMITIVES, "a node is of no known kind, or has the wrong arguments")
        saved = {
            key: self._setting(key, each, len(args) + np.size(value) + _LAW_INPUTS)
            for key, each in record.items()
            if key != "value"
        }
        try:
            shapes = [arg.shape for arg in args]
            return _PRIMITIVES[record["kind"]].restored(saved | {"unit": unit, "name": name}, np.shape(value), shapes)
        except ValueError as error:
            raise SymerrError(str(error)) from None

    def _setting(self, key: str, saved: object, most_inputs: int) -> object:
        if key == "operation":
            return self._operations[_index(saved, len(self._operations))]
        if isinstance(saved, dict) and "steps" in saved:
            return _program(saved, most_inputs, self._lookup)
        _require(key in ("args", "row_labels") or not isinstance(saved, list | bool), f"{key} is malformed")
        return _numbers(saved) if isinstance(saved, dict | float) else saved

    def _source(self, record: Any, value: Numbers, **attributes: object) -> Source:
        checked, u = as_measurement(value, _numbers(record["u"]), None)
        if type(value) is float and u == 0 and not any(attributes.values()):
            return EXACT
        _require(record["distribution"] in SHAPES and np.shape(checked) == np.shape(value), "a source is malformed")
        attributes |= {"distribution": record["distribution"], "dof": as_dof(record["dof"])}
        attributes |= _statement(record, value)
        attributes["pool"] = record["pool"] and int(record["pool"], 16)
        if row_pool := record.get("row_pool"):
            attributes["row_pool"] = int(row_pool, 16)
        if batches := record.get("batches"):
            attributes["batches"] = _batches(batches, np.size(value))
        if extract := record.get("extract"):
            (first, last), beside = map(int, extract["rows"]), frozenset([int(each, 16) for each in extract["beside"]])
            attributes["extract"] = Extract(int(extract["of"], 16), first, last, beside)
        if "observed" in record:
            attributes["observed"] = restored_observed(record["observed"])
        key = int(record["key"], 16)
        _require(
            key > 0 and self._shapes.setdefault(key, np.shape(value)) == np.shape(value), "two sources share a key"
        )
        if group := record.get("group"):
            factor = self._factors[_index(group["factor"], len(self._factors))]
            attributes |= {
                "group": Group(factor, int(group["key"], 16)),
                "member": _index(group["member"], len(factor)),
            }
            sizes = np.shape(value), factor.shape[1]
            _require(
                factor.ndim == 2 and self._shapes.setdefault(attributes["group"], sizes) == sizes,
                "a group is malformed",
            )
            size = math.hypot(*factor[group["member"]])
            _require(abs(size - 1) < 1e-6 or size == 0 == np.max(u), "a group's correlations are impossible")
        return new_source(value, u, **attributes).replaced(key)
