"""A plan for exported code, written in each language. SymPy's printers spell the functions."""

import keyword
import re
from collections.abc import Collection
from typing import ClassVar

import sympy as sp
from sympy.codegen import cfunctions

from symerr.algebra.functions import COMPARISONS, CONDITIONS, FUNCTIONS
from symerr.codegen.c_names import is_taken_in_c
from symerr.codegen.plan import Plan
from symerr.document.text import in_ascii
from symerr.errors import SymerrError

_DEEPEST_INLINING = 4
_MATLAB_WORDS = """break case catch classdef continue do else elseif end endif for function global if otherwise parfor
persistent return spmd switch try until while pi nargin nthroot psi isnan weighted"""
_CALLED = [name for name, row in FUNCTIONS.items() if row.is_common and name not in (*CONDITIONS, "when")]
_ANGLES = ("radians", "degrees")
_PRECISE = {name: getattr(cfunctions, name) for name in ("expm1", "log1p", "log2", "log10", "hypot")}


class Language:
    """`forms` spells what SymPy's printer lacks or gets wrong. "weighted" is a·b, but 0 if b is, whatever a is."""

    forms: ClassVar[dict[str, str]] = {}
    signs: ClassVar = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
    truth = "float({})"  # a comparison as 0 or 1
    reserved: Collection[str] = ()

    def __init__(self, plan: Plan) -> None:
        self.plan, self._taken = plan, set[str]()
        names = [self.identifier(name) for name in plan.names]
        self.name = self.identifier(plan.name)
        self.us = [self.identifier(f"u_{name}") for name in names]
        self.covariances = [self.identifier(f"cov_{names[a]}_{names[b]}") for a, b in plan.pairs]
        self.values, self.paired = names, [each for pair in zip(names, self.us) for each in pair]

    def identifier(self, wanted: str) -> str:
        name = re.sub(r"\W+", "_", in_ascii(wanted)).strip("_")[:50]
        name = name if name[:1].isalpha() else f"x{name}"
        while name in self._taken or self.is_reserved(name):
            name += "_"
        self._taken.add(name)
        return name

    def is_reserved(self, name: str) -> bool:
        return name in self.reserved

    def printed(self, expression: sp.Expr) -> str:
        raise NotImplementedError

    def code(self) -> str:
        raise NotImplementedError

    def form(self, op: str) -> str:
        if op in self.forms:
            return self.forms[op]
        row = FUNCTIONS[op]
        if op == "when":
            return self.form("mul")
        if op in COMPARISONS:
            return self.truth.format(f"{{0}} {self.signs[op]} {{1}}")
        if not row.is_common:
            raise SymerrError(f"{op.partition('_')[0]} cannot be exported, since these languages lack it or its slope")
        if row.infix:
            return "(-{0})" if row.arity == 1 else f"({{0}} {row.infix} {{1}})"
        if op in _ANGLES:
            return f"({{0}} * {row.scalar(1.0)!r})"
        if op == "polygamma":
            raise SymerrError("this language has no digamma function, which the uncertainty of gamma needs")
        text = self.printed(_PRECISE.get(op, row.symbolic)(*sp.symbols("ARG0 ARG1")[: row.arity]))
        text = re.sub(r"ARG(\d)", r"{\1}", text)
        return text if re.fullmatch(r"[\w.]+\([^()]*\)", text) else f"({text})"

    def temporary(self, count: int) -> str:
        return self.identifier(f"t{count}")

    def steps(self, inputs: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
        """Assignments to temporaries, and an expression for each output."""
        program, texts, assignments = self.plan.program, list(inputs), list[tuple[str, str]]()
        uses, depths = program.uses(), [0] * len(inputs)
        for op, args, _ in program.steps[program.arity :]:
            for position, arg in enumerate(args):
                uses[arg] += self.form(op).count(f"{{{position}}}") - 1
        for index, (op, args, data) in enumerate(program.steps[program.arity :], program.arity):
            text = (
                self.form(op).format(*(texts[arg] for arg in args))
                if args
                else f"({data!r})"
                if data < 0
                else repr(data)
            )
            depth = 1 + max((depths[arg] for arg in args), default=-1)
            if args and (uses[index] > 1 or depth >= _DEEPEST_INLINING or index in program.outputs):
                assignments.append((self.temporary(len(assignments) + 1), text[1:-1] if text[0] == "(" else text))
                text, depth = assignments[-1][0], 0
            texts.append(text)
            depths.append(depth)
        return assignments, [texts[output] for output in program.outputs]

    def body(self) -> tuple[list[tuple[str, str]], list[str]]:
        return self.steps([*self.values, *self.us, *self.covariances])

    @property
    def summary(self) -> str:
        return f"The value and its first-order standard uncertainty. {self.plan.remark}".strip()


class Python(Language):
    reserved = (*keyword.kwlist, "math", "abs", "min", "max", "float")
    forms: ClassVar = {
        "weighted": "({0} * {1} if {1} else 0.0)",
        "pow": "math.pow({0}, {1})",
        "cbrt": "math.cbrt({0})",
        "xlogy": "({0} * math.log({1}) if {1} > 0 else math.nan if {0} else 0.0)",
    }

    def printed(self, expression: sp.Expr) -> str:
        return str(sp.pycode(expression))

    def code(self) -> str:
        assignments, (value, u) = self.body()
        default = "" if self.plan.needs_covariances else "=0.0"
        parameters = ", ".join([*self.paired, *(name + default for name in self.covariances)])
        lines = [f'"""{self.summary}"""', *(f"{name} = {text}" for name, text in assignments), f"return {value}, {u}"]
        return "\n    ".join([f"import math\n\n\ndef {self.name}({parameters}):", *lines]) + "\n"


class C(Language):
    truth = "((double) ({}))"
    forms: ClassVar = {
        "weighted": "({1} != 0 ? {0} * {1} : 0.0)",
        "cbrt": "cbrt({0})",
        "xlogy": "({0} != 0 ? {0} * log({1}) : 0.0)",
        "sign": "((double) (({0} > 0) - ({0} < 0)))",
    }

    def is_reserved(self, name: str) -> bool:
        return name in _CALLED or is_taken_in_c(name)

    def printed(self, expression: sp.Expr) -> str:
        return str(sp.ccode(expression, standard="c99"))

    def code(self) -> str:
        assignments, (value, u) = self.body()
        result_u = self.identifier(f"u_{self.name}")
        parameters = ", ".join(
            [*(f"double {name}" for name in (*self.paired, *self.covariances)), f"double *{result_u}"]
        )
        lines = [
            *(f"const double {name} = {text};" for name, text in assignments),
            f"*{result_u} = {u};",
            f"return {value};",
        ]
        return (
            "\n    ".join([f"#include <math.h>\n\n/* {self.summary} */\ndouble {self.name}({parameters})\n{{", *lines])
            + "\n}\n"
        )


class Matlab(Language):
    reserved = (*_MATLAB_WORDS.split(), "double", *_CALLED)
    signs: ClassVar = {**Language.signs, "ne": "~="}
    truth = "double({})"
    forms: ClassVar = {
        "weighted": "weighted({0}, {1})",
        "mul": "({0} .* {1})",
        "div": "({0} ./ {1})",
        "cbrt": "nthroot({0}, 3)",
        "xlogy": "weighted(log({1}), {0})",
        "polygamma": "psi({1})",
        **{name: f"{name}({{0}})" for name in ("expm1", "log1p", "log2", "log10")},
        "hypot": "hypot({0}, {1})",
    }

    def printed(self, expression: sp.Expr) -> str:
        return str(sp.octave_code(expression))

    def code(self) -> str:
        assignments, outputs = self.body()
        results = [self.identifier("value"), self.identifier("u")]
        lines = [f"% {self.summary}", *(f"{name} = {text};" for name, text in (*assignments, *zip(results, outputs)))]
        head = f"function [{', '.join(results)}] = {self.name}({', '.join([*self.paired, *self.covariances])})"
        helper = (
            "function product = weighted(a, b)\n    product = a .* b;\n    product(b == 0 & isnan(product)) = 0;\nend\n"
        )
        return "\n    ".join([head, *lines]) + f"\nend\n\n{helper}"


class Spreadsheet(Language):
    """Rows with tabs between their cells, to paste at A1. The inputs go into columns B and C."""

    signs: ClassVar = {**Language.signs, "eq": "=", "ne": "<>"}
    truth = "IF({},1,0)"
    forms: ClassVar = {
        "weighted": "IF({1}=0,0,{0}*{1})",
        "pow": "POWER({0},{1})",
        "cbrt": "(SIGN({0})*POWER(ABS({0}),1/3))",
        "xlogy": "IF({0}=0,0,{0}*LN({1}))",
        "hypot": "SQRT(SUMSQ({0},{1}))",
        "atan2": "ATAN2({1},{0})",
        "floor": "INT({0})",
        "ceil": "(-INT(-{0}))",
        "expm1": "(2*EXP({0}/2)*SINH({0}/2))",
        "log1p": "(2*ATANH({0}/({0}+2)))",
        "log2": "LOG({0},2)",
        "log10": "LOG10({0})",
    }

    def printed(self, expression: sp.Expr) -> str:
        return re.sub(r"\bLOG\(", "LN(", sp.sstr(expression).upper()).replace(" ", "")

    def temporary(self, count: int) -> str:
        return f"B{len(self.values) + len(self.covariances) + 4 + count}"

    def code(self) -> str:
        rows = range(2, 2 + len(self.values))
        cells = [*(f"B{row}" for row in rows), *(f"C{row}" for row in rows)]
        assignments, (value, u) = self.steps([*cells, *(f"B{rows.stop + at}" for at in range(len(self.covariances)))])
        lines = [
            "name\tvalue\tu",
            *(f"{name}\t\t" for name in self.values),
            *(f"{name}\t0\t" for name in self.covariances),
        ]
        lines += [f"{self.name}\t={value}\t={u}", "\t\t", f"Steps. {self.summary}\t\t"]
        return "\n".join([*lines, *(f"\t={text.replace(' ', '')}\t" for _, text in assignments)]) + "\n"


LANGUAGES: dict[str, type[Language]] = {"python": Python, "c": C, "matlab": Matlab, "excel": Spreadsheet}
