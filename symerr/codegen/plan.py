"""Stand-alone code for a value and its first-order uncertainty. It follows the formula as typed, step by step."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from symerr.algebra.derivatives import gradient
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.document.text import in_ascii
from symerr.errors import SymerrError
from symerr.first_order.matrices import factor_of
from symerr.graph.sources import Source
from symerr.graph.walk import degrees
from symerr.primitives.unrolling import unrolled
from symerr.propagation.arguments import source_names, with_parameters_as_inputs
from symerr.propagation.covariance import correlation
from symerr.propagation.formula import Formula
from symerr.quantities.quantity import Quantity, operand

MAX_EXPORTED_INPUTS = 60


class Plan(NamedTuple):
    """A program of the values, the us and the covariances of `names`, which gives the value and its u."""

    program: Program
    name: str
    names: Sequence[str]
    pairs: Sequence[tuple[int, int]]
    remark: str
    needs_covariances: bool = False  # whether a default of zero would be wrong


def _plan(
    program: Program, names: Sequence[str], fixed: Sequence[Quantity], covariances: bool, name: str | None, remark: str
) -> Plan:
    """The program takes `names`, and then the `fixed` quantities, which are written into the code."""
    if any(step.op in ("root", "calculus", "host") for step in program.steps):
        raise SymerrError(
            "a root, an integral, a differential equation or a host's numeric function cannot be exported"
        )
    if len(names) > MAX_EXPORTED_INPUTS:
        raise SymerrError(f"exported code takes at most {MAX_EXPORTED_INPUTS} inputs, not {len(names):,}")
    builder, count = FoldingBuilder(), len(names)
    pairs = list(combinations(range(count), 2)) if covariances else []
    values, us, covs, held = (builder.inputs(size) for size in (count, count, len(pairs), len(fixed)))
    (value,) = builder.inline(program, [*values, *held])
    slopes = gradient(builder, value, [*values, *held])
    parts = [builder.add("weighted", slope, u) for slope, u in zip(slopes, us)]
    for column in (factor_of(correlation(*fixed)) * [[q.u] for q in fixed]).T if fixed else ():
        terms = [
            builder.add("mul", slope, builder.const(weight)) for slope, weight in zip(slopes[count:], column) if weight
        ]
        parts += [builder.total(terms)] if terms else []
    u = builder.add("abs", parts[0]) if len(parts) == 1 else parts[0] if parts else builder.const(0)
    for part in parts[1:]:
        u = builder.add("hypot", u, part)
    if pairs:
        cross = [
            builder.add("weighted", builder.add("mul", slopes[a], slopes[b]), cov) for (a, b), cov in zip(pairs, covs)
        ]
        variance = builder.add(
            "add", builder.add("mul", u, u), builder.add("mul", builder.const(2), builder.total(cross))
        )
        u = builder.add("sqrt", builder.add("max", variance, builder.const(0)))
    general, final = builder.finish([*values, *us, *covs, *held], [value, u]), FoldingBuilder()
    inputs = final.inputs(general.arity - len(fixed))
    outputs = final.inline(general, [*inputs, *(final.const(float(q.value)) for q in fixed)])
    safe_remark = re.sub(r"[^\w\s+\-*/^=().,;:\[\]%]|\*/|/\*", "", " ".join(in_ascii(remark).split()), flags=re.ASCII)
    return Plan(
        final.finish(inputs, outputs), name if name and name.isidentifier() else "f", names, pairs, safe_remark[:300]
    )


def plan_of_formula(formula: Formula, covariances: bool) -> Plan:
    model, piece = formula.model, formula.model.result
    model.require_real()
    given = [name for leaf, name in zip(piece.leaves, piece.symbol_names()) if leaf not in model.constants]
    if set(given) != set(formula.inputs) or any(
        np.ndim(model.constants[leaf].value) for leaf in piece.leaves if leaf in model.constants
    ):
        raise SymerrError("only a formula of single numbers can be exported, with no mean, sum or ± of its inputs")
    placeholder = operand((1.0, 1.0))
    operation = piece.operation([model.constants.get(leaf, placeholder) for leaf in piece.leaves])
    builder, fixed = FoldingBuilder(), [leaf for leaf in piece.leaves if leaf in model.constants]
    inputs = builder.inputs(len(piece.leaves))
    at = dict(zip([*formula.inputs, *fixed], inputs))
    args = [at[leaf if leaf in fixed else name] for leaf, name in zip(piece.leaves, piece.symbol_names())]
    program = builder.finish(inputs, builder.inline(operation.program, args))
    remark = "; ".join(filter(None, (line.partition("#")[0].strip() for line in formula.text.splitlines())))
    remark += f"; the result is in {operation.unit}" * bool(operation.unit)
    return _plan(program, formula.inputs, [model.constants[leaf] for leaf in fixed], covariances, formula.name, remark)


def plan_of_quantity(result: Quantity, covariances: bool) -> Plan:
    result = with_parameters_as_inputs(result)
    program, leaves, _ = unrolled(result, np.zeros(1, int), degrees([result]), lambda node: True, most_terms=0)
    sources = [leaf.node.origin for leaf in leaves if isinstance(leaf.node.origin, Source)]
    if len(sources) < len(leaves):
        raise SymerrError("a result that holds a mean or a sum of a column cannot be exported")
    if any(source.is_bare for source in sources):
        hint = "export the formula that made it, or one with this result as a name that is not defined"
        raise SymerrError("this rests on a result that was loaded from a table, whose formula is not kept", hint=hint)
    known = source_names(result)
    names = [
        f"{name}[{leaf.rows[0]}]"
        if (name := source.name or known.get(source)) and leaf.node.shape
        else name or f"x{at}"
        for at, (leaf, source) in enumerate(zip(leaves, sources), 1)
    ]
    units = [
        f"{name} in {unit}" for name, unit in (*zip(names, (s.unit for s in sources)), ("result", result.unit)) if unit
    ]
    are_correlated = len({source.owner for source in sources if source.group}) < sum(bool(s.group) for s in sources)
    remark = ", ".join([*units, *["give the covariances, since the inputs are correlated"] * are_correlated])
    with_pairs = covariances or any(source.group for source in sources)
    return _plan(program, names, [], with_pairs, result.name, remark)._replace(needs_covariances=are_correlated)
