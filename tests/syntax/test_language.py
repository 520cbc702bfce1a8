import contextlib
import json
import math
import warnings

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import close, pair, refused, session

import symerr as se
from symerr.session.presentation import presented
from symerr.syntax.layout import MAX_CHARACTERS, MAX_NESTING
from symerr.syntax.parser import parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9.81 ± 0.05", (9.81, 0.05)),
        ("9.81+/-0.05", (9.81, 0.05)),
        ("-7.5+-0.2", (-7.5, 0.2)),
        ("9.81(5)", (9.81, 0.05)),
        ("6.674e-11(15)", (6.674e-11, 1.5e-13)),
        ("57.3(2.4)e-3", (0.0573, 0.0024)),
        ("(6.67 ± 0.02)e-11", (6.67e-11, 2e-13)),
        ("(6.67 ± 1%)e3", (6670, 66.7)),
        ("(6.67 ± 0.02) × 10⁻³", (6.67e-3, 2e-5)),
        ("−50 ± 2%", (-50, 1)),
        ("50% ± 2%", (50, 2)),
        ("400 ± sqrt(400)", (400, 20)),
        ("12.1 ± 0.3 ± 0.4", (12.1, 0.5)),
        ("1_000", (1000, 0)),
    ],
)
def test_measurement(text, expected):
    assert pair(se.measured(text)) == close(expected, rel=1e-15)
    assert pair(session(f"x = {text}")["x"]) == close(expected, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("y = 2x", (1, 6), "2*x"),
        ("y = 2 pi r", (1, 7), "2*pi*r"),
        ("a = 1\ny = a + * 2", (2, 9), "not *"),
        ("y = (1 +\n2", (1, 5), "never closed"),
        ("y = [1, 2)", (1, 10), "expected ]"),
        ("y = 2 ± 0.1 * 3", (1, 5), "(2 ± 0.1) * 3 or 2 ± (0.1 * 3)"),
        ("y = 3*2 +- 1", (1, 9), "a + -b"),
        ("y = 1,5", (1, 6), "decimal mark"),
        ("y = sqr(4)", (1, 5), "did you mean sqrt?"),
        ("speed = 3; sped", (1, 12), "did you mean speed?"),
        ("y = log(2, 3, 4)", (1, 5), "log(x, base)"),
        ("y = 9**9**9", (1, 5), "too large"),
        ("y = 1e999999999", (1, 5), "too large"),
        ("x = 1; y = 2 + log(x - 3)", (1, 16), "positive"),
        ("x = 0; y = x/x", (1, 12), "division by zero"),
        ("x = -1; y = sqrt(x)**2", (1, 13), "not negative"),
        ("y = 1 ± -2", (1, 5), "negative"),
        ("a = b; b = a", (1, 8), "b -> a -> b"),
        ("f(x) = f(x - 1)", (1, 1), "circular"),
        ("m = 3; F = 2 m", (1, 14), "2 [m]"),
        ("y = sin(2 t)", (1, 11), "2*t"),
        ("pi = 3", (1, 1), "constant"),
        ("budgt y", (1, 1), "did you mean budget?"),
        ("y = [1, 2] + [1, 2, 3]", (1, 5), "rows differ"),
        ("x = [1, 2]; x[2]", (1, 13), "0 to 1"),
    ],
)
def test_an_error_names_its_place_and_cause(text, place, words):
    with pytest.raises(se.SymerrError) as caught:
        session(text)
    assert (caught.value.line, caught.value.column) == place
    assert words in str(caught.value)


def test_any_identifier_is_a_name():
    f = se.formula("load = E*I + lambda*gamma - µ + 长度 + e")
    assert f(**{"E": 2, "I": 3, "lambda": 4, "gamma": 5, "µ": 1, "长度": 10, "e": 0.5}).value == 35.5


@pytest.mark.parametrize(("first", "second"), [("'", "''"), ("′", "″"), ("’", "’’")])
def test_primes_stay_in_a_name(first, second):
    (command,) = parse(f"solve x{second} = -(x{first} + x), x(0) = 1, x{first}(0) = 0 for x(t)  # it's damped")
    sides = [(item.children[0].kind, item.children[0].data) for item in command.items]
    assert sides == [("name", "x''"), ("call", "x"), ("call", "x'")]
    assert "derivative" in refused(session, f"x{first} = 3") and "derivative" in refused(session, f"f{first}(x) = 3")


def test_a_system_has_its_unknowns_and_guesses():
    (command,) = parse("solve x + y = 7, x*y = 12 for x, y start x = 3, y = 4")
    assert [len(part) for part in (command.items, command.clauses["for"], command.clauses["start"])] == [2, 2, 2]


def test_layout():
    text = "\ufeff# note\r\nx = [1,  # first\r\n     2,\r\n]\r\n\r\ny = sum(x);;"
    assert session(text)["y"].value == 3


_ATOMS = st.sampled_from(["2.0", "3.0", "0.5", "1.25"])
_ARITHMETIC = st.recursive(
    _ATOMS,
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["+", "-", "*", "/"]), inner),
        st.builds("{}**{}".format, _ATOMS, st.sampled_from(["2.0", "-0.5", "0.5**2.0"])),
        st.builds("-{}".format, inner),
        st.builds("({})".format, inner),
    ),
)


@given(_ARITHMETIC)
def test_precedence_is_pythons(text):
    try:
        expected = eval(text)
    except ZeroDivisionError:
        assert "division by zero" in refused(se.formula, text)
    else:
        assert se.formula(text)().value == close(expected, rel=1e-12, abs=1e-12)


_TOKENS = """x y z c f( sqrt( mean( min( rectangular( readings( root( u( corr( constant( predict( calibrate( ( ) ) [ ]
< == and or not if( @ "a"
, : = = ; + - * / ** ^ ± +- % ² ° -> ~ 0 1 2.5 1e300 3(1) [m] [degC] kg "G" pi for start with to bounds budget derive
solve fit check interval second_order export list delete help test fieller pearson style symbol profile correlation"""
_CALLED = """sqrt log abs floor gamma tan asin hypot max atan2 f mean sum weighted_mean readings rectangular lognormal u
corr cov measured certificate constant calibrate count sd median argmax diff trapezoid inv det besselj lambertw"""
_FORMS = """{}|v = {}; list|x = {}; y; c|corr(x, z) = {}|cov(c, y) = {}|budget {}|derive {}|check {}|interval {}, k = {}
|second_order {}|monte_carlo {}, {}|monte_carlo x, trials = {}|export {}|solve u({}) = {} for u(x)|solve v*{} = {} for v
|fit {} = a + b*{}|fit y = a*exp(b*{}); profile; diagnostics; residuals|fit {} ~ 1, {}; derive fit|test q = {}
|fieller {}/{}|pearson {}, {}|correlation {}, {}|style digits = {}; x|fit y = a*c**b start a = {} bounds b = [0, {}]"""
_SET_UP = "x = 2 ± 0.1; z = 0 ± 1 m; c = [1, 2, 4] ± 0.1; f(a) = a*x; y = [2, 3, 7]; fit y = p + q*c"


_OPERANDS = st.recursive(
    st.sampled_from(
        [*"xzcypqw01", "-1", "2.5", "1e300", "1e-300", "3(1)", "0(1)", "pi", "[1,2]", "[x,z]", '"G"', "2 [degC]", "5%"]
    ),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from([*"+-*/^±<@", "==", "and"]), inner),
        st.builds(
            "{}({})".format, st.sampled_from(_CALLED.split()), st.lists(inner, min_size=1, max_size=2).map(", ".join)
        ),
        st.builds(
            str.format,
            st.sampled_from(
                ["{}[0]", "c[{}]", "if(x > 1, {}, 0)", "[{}, c]", "{}[1:]", "{} [m]", "({} -> K)", "predict(c = {})"]
            ),
            inner,
        ),
    ),
    max_leaves=4,
)
_STATEMENTS = st.builds(str.format, st.sampled_from(_FORMS.split("|")), _OPERANDS, _OPERANDS)


@given(
    st.builds(str.join, st.sampled_from([" ", ""]), st.lists(st.sampled_from(_TOKENS.split()), max_size=9))
    | _STATEMENTS
)
@example("x with x")
def test_any_tokens_give_a_result_or_an_error(text):
    opened = session(_SET_UP, files=False, max_trials=1000)
    with warnings.catch_warnings(), contextlib.suppress(se.SymerrError):
        warnings.simplefilter("ignore", se.SymerrWarning)
        for result in opened.run(text):
            assert presented(result).render("latex") and json.dumps(result.to_json(), allow_nan=False)


@given(st.text(max_size=30))
def test_any_text_validates_without_raising(text):
    found = se.validate(text)
    assert found.ok or str(found.errors[0])


def test_deep_nesting():
    f = se.formula("sin(" * MAX_NESTING + "x" + ")" * MAX_NESTING)
    value, slope = 1.0, 1.0
    for _ in range(MAX_NESTING):
        value, slope = math.sin(value), slope * math.cos(value)
    assert pair(f(x=(1, 0.01))) == close((value, 0.01 * slope))
    assert "nested" in refused(se.formula, "(" * 10**6)


def test_ten_thousand_inputs():
    names = [f"x{i}" for i in range(10_000)]
    f = se.formula(" + ".join(names))
    assert pair(f(**dict.fromkeys(names, (1, 0.1)))) == close((10_000, 10))
    assert len(f.expr.args) == 10_000


def test_limits_are_refused():
    assert "limit" in refused(se.formula, "x" * (MAX_CHARACTERS + 1))
    doubling = "f0(x) = sin(x)\n" + "".join(f"f{i + 1}(x) = f{i}(f{i}(f{i}(f{i}(x))))\n" for i in range(40))
    assert "operations" in refused(se.formula, doubling + "f40(y)")
