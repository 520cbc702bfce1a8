"""Finds (a·c + b·d)/(c² + d²) in a real program. It is the real part of (a + ib)/(c + id), and so is any part of a
complex quotient. Its top and bottom move together, so it bends far less than a quotient of two such steps may.
"""

from typing import NamedTuple

from symerr.algebra.program import Builder


class Quotient(NamedTuple):
    """Steps of a builder."""

    a: int
    b: int
    c: int
    d: int
    is_difference: bool  # whether b·d is subtracted, or a·c is: they differ only in the sign of the whole
    within: tuple[int, ...]  # the steps between those four and the quotient


def quotient_at(builder: Builder, index: int) -> Quotient | None:
    steps = builder.steps
    if steps[index].op != "div":
        return None
    top, bottom = steps[index].args
    squares = steps[bottom].args
    if steps[bottom].op != "add" or not all([steps[at].op == "mul" and len({*steps[at].args}) == 1 for at in squares]):
        return None
    c, d = (steps[at].args[0] for at in squares)
    is_sum = steps[top].op in ("add", "sub") and top not in (c, d)
    terms, zero = steps[top].args if is_sum else (top,), builder.const(0)
    for parts in ((c, d), (d, c)):
        factors = [_over(builder, term, part) for term, part in zip(terms, parts)]
        if None not in factors:
            a, b, *_ = [factor for factor in (*factors, zero) if factor is not None]
            within = tuple({top, bottom, *squares, *terms} - {c, d})
            return Quotient(a, b, *parts, is_sum and steps[top].op == "sub", within)
    return None


def _over(builder: Builder, term: int, part: int) -> int | None:
    """The other factor of a term that has this part as one."""
    op, args, _ = builder.steps[term]
    if term == part:
        return builder.const(1)
    return args[args[0] == part] if op == "mul" and part in args else None
