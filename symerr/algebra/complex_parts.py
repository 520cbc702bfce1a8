"""A complex formula as real programs for its two parts, so that nothing beneath this needs complex numbers."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from symerr.algebra.functions import COMPARISONS, FUNCTIONS
from symerr.algebra.program import Builder, Program
from symerr.errors import SymerrError

# With "j", the imaginary unit, these are steps of a program only until it is split. Each has its number of arguments.
COMPLEX_FUNCTIONS = {"re": 1, "im": 1, "arg": 1, "conj": 1, "polar": 2}
TAKE_A_PART = "take abs(z), arg(z), re(z) or im(z)"

LARGEST_MULTIPLIED_POWER = 1024


class Pair(NamedTuple):
    """Steps of a builder. None stands for zero, so that R + 1j*X has just R and X as its parts."""

    real: int | None
    imag: int | None = None


def mentions_complex(program: Program) -> bool:
    return any([step.op == "j" or step.op in COMPLEX_FUNCTIONS for step in program.steps])


def part_names(name: str | None) -> tuple[str | None, str | None]:
    return (f"{name}_re", f"{name}_im") if name else (None, None)


def split(written: Program, complex_inputs: Collection[int] = ()) -> list[Program]:
    """One program for a real result, or two for a complex one. A complex input becomes two, the real part first."""
    builder, inputs, (result,) = _parts(written, complex_inputs)
    return [builder.finish(inputs, [part]) for part in result]


def as_real(written: Program) -> Program:
    """The same program of real inputs, with no complex step on the way to its results."""
    if not mentions_complex(written):
        return written
    builder, inputs, results = _parts(written, ())
    for output, parts in zip(written.outputs, results):
        if len(parts) > 1:
            raise SymerrError("this is complex, where a real number is needed", written.spans.get(output), TAKE_A_PART)
    return builder.finish(inputs, [real for (real,) in results])


def in_cartesian_form(written: Program) -> Program:
    """As `as_real`, except that a complex result is its real part plus j times its imaginary part."""
    builder, inputs, ((real, *imag),) = _parts(written, ())
    whole = builder.add("add", real, builder.add("mul", builder.add("j"), *imag)) if imag else real
    return builder.finish(inputs, [whole])


def _parts(written: Program, complex_inputs: Collection[int]) -> tuple[Builder, list[int], list[tuple[int, ...]]]:
    builder = Builder()
    arithmetic = _Arithmetic(builder)
    values: list[int | Pair] = []
    for index, (op, args, data) in enumerate(written.steps):
        builder.span = written.spans.get(index)
        if op == "input":
            values.append(Pair(*builder.inputs(2)) if index in complex_inputs else builder.input())
        else:
            values.append(arithmetic.step(op, [values[arg] for arg in args], data))
    arity = written.arity + len(complex_inputs)
    for index, label in written.labels.items():
        value = values[index]
        for part, name in zip(value, part_names(label)) if isinstance(value, Pair) else [(value, label)]:
            if part is not None and part >= arity and name:
                builder.labels.setdefault(part, name)
    results = [values[output] for output in written.outputs]
    return (
        builder,
        list(range(arity)),
        [arithmetic.both(each) if isinstance(each, Pair) else (each,) for each in results],
    )


class _Arithmetic:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._add = builder, builder.add

    def step(self, op: str, args: Sequence[int | Pair], data: Any) -> int | Pair:
        reals = [arg for arg in args if not isinstance(arg, Pair)]
        if op == "j":
            return Pair(None, self._builder.const(1))
        if len(reals) == len(args):
            if op == "polar":
                return self._polar(*reals)
            if op in ("re", "conj"):
                return reals[0]
            if op not in COMPLEX_FUNCTIONS:
                return self._add(op, *reals, data=data)
        z, *rest = [arg if isinstance(arg, Pair) else self._pair(arg) for arg in args]
        match op:
            case "unit" | "convert":
                return Pair(*[self._add(op, part, data=data) for part in self.both(z)])
            case "re" | "im":
                return self.both(z)[op == "im"]
            case "if" if not isinstance(args[0], Pair):
                return Pair(*[self._add(op, reals[0], *parts) for parts in zip(*map(self.both, rest))])
            case "eq" | "ne":
                parts = [self._add(op, self._step(a), self._step(b)) for a, b in zip(z, rest[0])]
                return self._add("and" if op == "eq" else "or", *parts)
            case "pow":
                return self._pow(z, args[1])
        if op not in _RULES:
            name = op if op in FUNCTIONS or op in COMPLEX_FUNCTIONS else getattr(data, "name", "this")
            cause = "complex numbers have no order" if op in COMPARISONS else f"{name} does not take complex numbers"
            raise SymerrError(cause, self._builder.span, TAKE_A_PART)
        return _RULES[op](self, z, *rest)

    def both(self, z: Pair) -> tuple[int, int]:
        """A zero takes the unit and the rows of the other part."""
        zero = self._builder.const(0)
        other = next((part for part in z if part is not None), zero)
        real, imag = (self._add("mul", zero, other) if part is None else part for part in z)
        return real, imag

    def _pair(self, real: int) -> Pair:
        return Pair(None if self._builder.constant(real) == 0 else real)

    def _number(self, value: float) -> Pair:
        return self._pair(self._builder.const(value))

    def _step(self, part: int | None) -> int:
        return self._builder.const(0) if part is None else part

    def _is_negated(self, part: int) -> bool:
        """Signs move outwards, so that a derivation reads a - 1/b."""
        return self._builder.steps[part].op == "neg"

    def _over(self, a: int | None, b: int) -> int | None:
        if a is not None and self._is_negated(a):
            return self._negative(self._over(self._negative(a), b))
        return None if a is None else self._add("div", a, b)

    def _plus(self, a: int | None, b: int | None) -> int | None:
        if a is not None and b is not None and self._is_negated(b):
            return self._add("sub", a, *self._builder.steps[b].args)
        return b if a is None else a if b is None else self._add("add", a, b)

    def _negative(self, a: int | None) -> int | None:
        if a is None:
            return None
        op, args, _ = self._builder.steps[a]
        return args[0] if op == "neg" else self._add("neg", a)

    def _times(self, a: int | None, b: int | None) -> int | None:
        if a is None or b is None:
            return None
        if self._is_negated(a):
            return self._negative(self._times(self._negative(a), b))
        if self._is_negated(b):
            return self._negative(self._times(a, self._negative(b)))
        if a == b and self._builder.constant(a) != 1:
            return self._add("pow", a, self._builder.const(2))
        return b if self._builder.constant(a) == 1 else a if self._builder.constant(b) == 1 else self._add("mul", a, b)

    def _of(self, function: str, *parts: int | None) -> int | None:
        """A real function, of which some are known at zero."""
        if parts == (None,) and function in ("sin", "sinh", "tanh", "asinh", "exp", "cos", "cosh"):
            return self._builder.const(1) if function in ("exp", "cos", "cosh") else None
        return self._add(function, *map(self._step, parts))

    def _polar(self, size: int | None, angle: int | None) -> Pair:
        return Pair(self._times(size, self._of("cos", angle)), self._times(size, self._of("sin", angle)))

    def add(self, z: Pair, w: Pair) -> Pair:
        return Pair(*map(self._plus, z, w))

    def sub(self, z: Pair, w: Pair) -> Pair:
        return self.add(z, self.neg(w))

    def neg(self, z: Pair) -> Pair:
        return Pair(*map(self._negative, z))

    def conj(self, z: Pair) -> Pair:
        return Pair(z.real, self._negative(z.imag))

    def mul(self, z: Pair, w: Pair) -> Pair:
        (a, b), (c, d), times = z, w, self._times
        return Pair(self._plus(times(a, c), self._negative(times(b, d))), self._plus(times(a, d), times(b, c)))

    def div(self, z: Pair, w: Pair) -> Pair:
        if w.imag is None:
            parts = Pair(self._step(None)) if z == (None, None) else z  # 0/0 is still an error
            return Pair(*[self._over(part, self._step(w.real)) for part in parts])
        if w.real is None:
            return self.div(self._turned_back(z), Pair(w.imag))
        return self.div(self.mul(z, self.conj(w)), Pair(self._plus(*map(self._times, w, w))))

    def abs(self, z: Pair) -> int:
        parts = [part for part in z if part is not None] or [self._step(None)]
        return self._add("hypot" if len(parts) == 2 else "abs", *parts)

    def arg(self, z: Pair) -> int:
        return self._add("atan2", self._step(z.imag), self._step(z.real))

    def _pow(self, z: Pair, exponent: int | Pair) -> Pair:
        if isinstance(exponent, Pair):
            return self.exp(self.mul(exponent, self.log(z)))
        op, args, _ = self._builder.steps[exponent]
        size = self._builder.constant(args[0] if op == "neg" else exponent)
        if size is None or size % 1 or not 1 <= size <= LARGEST_MULTIPLIED_POWER:
            return self._polar(self._add("pow", self.abs(z), exponent), self._times(exponent, self.arg(z)))
        power = z
        for bit in f"{int(size):b}"[1:]:
            power = self.mul(power, power)
            power = self.mul(power, z) if bit == "1" else power
        return self.div(self._number(1), power) if op == "neg" else power

    def sqrt(self, z: Pair) -> Pair:
        return self._polar(self._of("sqrt", self.abs(z)), self._add("div", self.arg(z), self._builder.const(2)))

    def exp(self, z: Pair) -> Pair:
        return self._polar(self._of("exp", z.real), z.imag)

    def log(self, z: Pair) -> Pair:
        return Pair(self._of("log", self.abs(z)), self.arg(z))

    def log10(self, z: Pair) -> Pair:
        return self.div(self.log(z), Pair(self._of("log", self._builder.const(10))))

    def log2(self, z: Pair) -> Pair:
        return self.div(self.log(z), Pair(self._of("log", self._builder.const(2))))

    def _with_rotation(self, even: str, odd: str, z: Pair) -> Pair:
        cosine, sine = self._polar(self._builder.const(1), z.imag)
        return Pair(self._times(self._of(even, z.real), cosine), self._times(self._of(odd, z.real), sine))

    def sinh(self, z: Pair) -> Pair:
        return self._with_rotation("sinh", "cosh", z)

    def cosh(self, z: Pair) -> Pair:
        return self._with_rotation("cosh", "sinh", z)

    def tanh(self, z: Pair) -> Pair:
        level, (cosine, sine) = self._of("tanh", z.real), self._polar(self._builder.const(1), z.imag)
        return self.div(Pair(self._times(level, cosine), sine), Pair(cosine, self._times(level, sine)))

    def _turned(self, z: Pair) -> Pair:
        return Pair(self._negative(z.imag), z.real)

    def _turned_back(self, z: Pair) -> Pair:
        return Pair(z.imag, self._negative(z.real))

    def sin(self, z: Pair) -> Pair:
        return self._turned_back(self.sinh(self._turned(z)))

    def cos(self, z: Pair) -> Pair:
        return self.cosh(self._turned(z))

    def tan(self, z: Pair) -> Pair:
        return self._turned_back(self.tanh(self._turned(z)))


_HAVE_A_RULE = "add sub neg conj mul div abs arg sqrt exp log log10 log2 sinh cosh tanh sin cos tan"
_RULES: dict[str, Callable[..., int | Pair]] = {name: getattr(_Arithmetic, name) for name in _HAVE_A_RULE.split()}
