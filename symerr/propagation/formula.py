"""Formulas: text compiled once, to be called on many inputs."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

import numpy as np
import sympy as sp

from symerr.algebra.from_sympy import host_functions, text_of
from symerr.algebra.symbolic import Symbolic, taylor_variance
from symerr.algebra.translate import UserFunction
from symerr.arrays import Numbers
from symerr.document.model import Block, Code
from symerr.document.result import Result
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.exchange.lazy.quantity import LazyQuantity, as_lazy, lazily
from symerr.inputs.constructors import measured
from symerr.inputs.given import as_quantity
from symerr.inputs.interpreter import Model
from symerr.kernels.rows import common_shape
from symerr.primitives.elementwise import Operation
from symerr.propagation.column_call import ColumnCall
from symerr.propagation.definitions import join
from symerr.propagation.scalar_call import MOST_KEYWORDS, Part, scalar_call
from symerr.quantities.arguments import as_measurement, is_complex
from symerr.quantities.complex import ComplexQuantity, as_complex
from symerr.quantities.foreign import is_lazy
from symerr.quantities.quantity import Quantity
from symerr.sampling.uncertainty import evaluated
from symerr.syntax.nodes import normalised
from symerr.syntax.parser import parse

_PLAIN = {np.ndarray, float, int, np.float64}


class Formula(Result):
    """An immutable, picklable, thread-safe formula. Make one with `formula`.

    `f(**inputs)` gives a `Quantity`. `f.evaluate(**inputs)` gives just (value, u) and keeps nothing. `f.inputs` holds
    the names that it needs, and `f.name` that of its result.

    >>> density = se.formula("rho = m/V")
    >>> density.name, density.inputs
    ('rho', ('m', 'V'))
    >>> density.evaluate(m=(8, 0.2), V=2)
    (4.0, 0.1)
    """

    # The two calls are slots, not methods, so that each formula's generated function is reached with no frame between.
    __slots__ = ("__call__", "__dict__", "evaluate")

    __call__: Callable[..., Quantity]
    evaluate: Callable[..., tuple[Numbers, Numbers]]
    text: str
    name: str | None
    inputs: tuple[str, ...]
    model: Model
    _functions: Mapping[str, UserFunction] | None
    _symbolic: Symbolic
    _columns: ColumnCall | None
    _direct: (
        Operation | None
    )  # the formula's one operation, if it has no units and nothing that works on whole quantities

    def __init__(
        self, text: str, functions: Mapping[str, UserFunction] | None = None, constants: dict[int, Any] | None = None
    ) -> None:
        name, inputs, model = join(parse(text), functions, constants)
        piece = model.result
        direct = piece.plain if inputs and model.is_one_program and len(piece.leaves) == len(inputs) else None
        symbolic = Symbolic(piece.written, piece.symbol_names())
        self._set(text=text, name=name, inputs=inputs, model=model)
        self._set(_functions=functions, _direct=direct, _columns=direct and ColumnCall(direct), _symbolic=symbolic)
        self._set(__call__=partial(self._first, "__call__"), evaluate=partial(self._first, "evaluate"))

    def _set(self, **attributes: object) -> None:
        for attribute, value in attributes.items():
            object.__setattr__(self, attribute, value)

    def __setattr__(self, attribute: str, value: object) -> None:
        raise AttributeError("a Formula is immutable")

    def __reduce__(self) -> tuple[object, ...]:
        return Formula, (self.text, self._functions, self.model.constants)

    def _first(self, call: str, /, **inputs: object) -> object:
        """Stands in for a call until plain numbers show that generating its function is worth the time."""
        general = self._call if call == "__call__" else self._evaluate
        values = {name: given[0] if type(given) is tuple and given else given for name, given in inputs.items()}
        if len(inputs) > MOST_KEYWORDS or not all(
            [isinstance(each, (int, float, complex)) for each in values.values()]
        ):
            return general(inputs)
        names = self.model.result.input_names
        complex_inputs = tuple([at for at, name in enumerate(names) if isinstance(values.get(name or ""), complex)])
        if not (parts := self._plain_parts(complex_inputs)):
            return general(inputs)
        self._set(**{call: scalar_call(parts, names, complex_inputs, general, call == "__call__", self.name)})
        return getattr(self, call)(**inputs)

    def _plain_parts(self, complex_inputs: tuple[int, ...]) -> list[Part]:
        """The result as one or two operations that between them read every input, or nothing if it is not that."""
        piece = self.model.result
        if not (complex_inputs or piece.is_complex):
            return [Part(self._direct, range(len(self.inputs)))] if self._direct else []
        if not self.model.is_one_program or len(piece.leaves) != len(self.inputs):
            return []
        pieces = piece.parts(complex_inputs)
        # A part that is just an input is that input's own node, which only the general route gives.
        parts = [
            Part(each.plain, each.leaves)
            for each in pieces
            if each.plain and each.leaves and len(each.written.steps) > 1
        ]
        reads_all = len({leaf for part in parts for leaf in part.leaves}) == len(self.inputs) + len(complex_inputs)
        return parts if reads_all and len(parts) == len(pieces) else []

    def _matched(self, inputs: dict[str, object]) -> dict[str, object]:
        if len(inputs) == len(self.inputs) and all([name in inputs for name in self.inputs]):
            return inputs
        inputs = {normalised(name): given for name, given in inputs.items()}
        for unknown in inputs.keys() - self.inputs:
            hint = did_you_mean(unknown, self.inputs) or f"its inputs are {listed(self.inputs) or 'none'}"
            raise SymerrError(f"the formula has no input {unknown}", hint=hint)
        if missing := [name for name in self.inputs if name not in inputs]:
            mend = "for Euler's number, write exp(1)" if "e" in missing else None
            raise SymerrError(f"no value was given for {listed(missing)}", self.model.span_of(missing[0]), mend)
        return inputs

    def _call(self, inputs: dict[str, object]) -> Quantity | ComplexQuantity | LazyQuantity:
        if self._columns and (quick := self._columns.quantity(inputs)):
            return quick
        inputs = self._matched(inputs)
        if _any_lazy(inputs):
            return self._on_dask(inputs)
        quantities = {name: _as_input(given, name) for name, given in inputs.items()}
        result = self.model.evaluate(quantities, with_u=True)
        if not isinstance(result, Quantity | ComplexQuantity):
            raise SymerrError("a formula must give one quantity")
        return result

    def _on_dask(self, inputs: dict[str, object]) -> LazyQuantity:
        if not self.model.is_row_by_row:
            raise SymerrError("on Dask, a formula goes row by row", hint="take the mean first, and pass it as an input")
        args = [
            as_lazy(given, partial(as_quantity, name=name)) if is_lazy(given) else as_quantity(given, name)
            for name, given in inputs.items()
        ]
        return lazily(partial(self._of_quantities, list(inputs)), *args)

    def _of_quantities(self, names: list[str], *args: Quantity) -> Quantity:
        return cast(Quantity, self.model.evaluate(dict(zip(names, args))))

    def _numbers(self, inputs: dict[str, Any]) -> tuple[Numbers, Numbers]:
        result = self._call(inputs)
        return result.value, result.u

    def _evaluate(self, inputs: dict[str, Any]) -> tuple[Numbers, Numbers]:
        if self._columns and (quick := self._columns.numbers(inputs)):
            return quick
        inputs = self._matched(inputs)
        if not self._direct:
            return self._numbers(inputs)
        names: Any = self._direct.input_names
        values, us = [], {}
        for position, name in enumerate(names):
            given = inputs[name]
            value, u = given if type(given) is tuple and len(given) == 2 else (given, 0.0)
            if type(value) not in _PLAIN or type(u) not in _PLAIN:
                return self._numbers(inputs)
            value, u = as_measurement(value, u, name, copy=False)
            values.append(value)
            if type(u) is not float or u:
                us[position] = u
        shape = common_shape([() if isinstance(value, float) else value.shape for value in values], names)
        if not shape or not us:
            return self._numbers(inputs)
        return evaluated(self._direct, values, us, shape)

    @property
    def expr(self) -> sp.Expr:
        """The SymPy expression, in real symbols."""
        self.model.require_real(complex_result_is_fine=True)
        return self._symbolic.expression

    @property
    def partials(self) -> dict[str, sp.Expr]:
        """The derivative by each input, and by each measurement or mean that the text itself holds."""
        self.model.require_real(complex_result_is_fine=True)
        found = dict(zip(self.model.result.symbol_names(), self._symbolic.partials))
        return {name: found[name] for name in self.inputs if name in found} | found

    def variance(self, correlated: bool = True) -> sp.Expr:
        """The Taylor variance, in symbols named u(V) and cov(V,A)."""
        self.model.require_real()
        return taylor_variance(self.partials, correlated)

    def blocks(self) -> list[Block]:
        return [Code(self.text.strip())]

    def data(self) -> Mapping[str, object]:
        return {"name": self.name, "inputs": self.inputs, "text": self.text}

    def __repr__(self) -> str:
        return f"formula({self.text!r})"


def _as_input(given: object, name: str) -> Quantity | ComplexQuantity:
    """A tuple is a value and its u, whether real or complex."""
    if isinstance(given, Quantity | ComplexQuantity):
        return given
    if not is_complex(given):
        return as_quantity(given, name)
    return measured(*given, name=name) if type(given) is tuple and len(given) == 2 else as_complex(given)


def _any_lazy(inputs: Mapping[str, object]) -> bool:
    return "dask" in sys.modules and any(map(is_lazy, inputs.values()))


def formula(text: object, *, functions: Mapping[str, Any] | None = None) -> Formula:
    """Compile an expression, a definition, or several definitions of which the last is the result.

    A SymPy expression or equation serves too. `functions` adds the host's own, for this formula alone.
    Each input of a call is a quantity, a pair of a value and its u, or an exact number, and may be an array.

    >>> g = se.formula("g = 4*pi**2*L/T**2")
    >>> g(L=se.measured("0.995 ± 0.002 m"), T=se.measured("2.001 ± 0.005 s"))
    9.810 ± 0.053 m/s²
    """
    return Formula(text if isinstance(text, str) else text_of(text), host_functions(functions))
