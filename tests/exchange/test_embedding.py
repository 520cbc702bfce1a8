import contextlib
import gc
import json
import math
import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pint
import sympy
import uncertainties
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, close, pair, refused, session

import symerr as se

SAMPLE = (ROOT / "tests" / "data" / "results-v1.json").read_text(encoding="utf-8")


def test_version_1_opens():
    """Made from tests/data/results-v1.symerr; the figures here are worked by hand."""
    saved = se.loads(SAMPLE)
    assert (*pair(saved["area"]), saved["area"].unit) == (6, close(math.sqrt(0.09 + 0.16 + 0.12)), "m²")
    assert (*pair(saved["b"]), saved["b"].dof) == close((0.7, math.sqrt(1.1 / 30), 3))
    assert se.correlation(saved["a"], saved["b"])[0, 1] == close(-3 / math.sqrt(11))
    assert pair(saved["average"]) == close((4, math.sqrt(0.2**2 / 3 + 0.4**2 / 3)))
    assert saved["column"].u == close(np.hypot(0.2, np.array([0.2, 0.4, 0.6]) / math.sqrt(3)))
    assert saved["rise"].to("degF").value == close(9) and pair(saved["w"]) == close((2, 0.1 / 4 / math.sqrt(3)))
    assert se.monte_carlo(saved["w"], 10_000).samples.max() < math.sqrt(4.1)


def test_version_2_opens():
    """Its column is x = [1, 2, 3] ± [0.1, 0.2, 0.3] m, then 5 ± 0.4 m, then twice the first two rows of x."""
    saved = se.loads((ROOT / "tests" / "data" / "results-v2.json").read_text(encoding="utf-8"))
    assert (saved["joined"].value.tolist(), saved["joined"].unit) == ([1, 2, 3, 5, 2, 4], "m")
    assert saved["joined"].u == close([0.1, 0.2, 0.3, 0.4, 0.2, 0.4])
    assert (saved["joined"].sum() - 3 * saved["x"].sum()).u == close(math.hypot(0.6, 0.4))


def test_version_3_opens():
    """From x = [3, 1, 2] ± 0.1, the square of [[1, 2], [3, 4]] ± 0.1, and three fits. Worked by hand."""
    saved = se.loads((ROOT / "tests" / "data" / "results-v3.json").read_text(encoding="utf-8"))
    assert saved["running"].u == close(0.1 * np.sqrt([1, 2, 3])) and (saved["top"] - saved["x"][0]).u == 0
    assert pair(saved["square"][0, 0]) == close((7, 0.1 * math.sqrt(4 + 4 + 9)))
    assert (*pair(saved["b"]), saved["b"].dof) == close((0.7, math.sqrt(1.1 / 30), 3))
    assert pair(saved["c"]) == close((1.75, math.sqrt(0.015 / 4)))  # of 1 ± √0.015 and 2 ± √0.005
    assert pair(saved["d"]) == close((2, math.sqrt(0.05 / 14)), rel=1e-6)
    assert se.monte_carlo(saved["d"], 20_000).u == close(saved["d"].u, rel=0.02)


def test_the_lowest_version_that_holds_the_results_is_written():
    x = se.measured([1, 2], 0.1)
    columns = se.measured([1, 2], 0.1) * x, np.array([x[1], x[0]]), np.concatenate([x, 2 * x])
    assert [json.loads(se.dumps({"y": column}))["version"] for column in columns] == [1, 1, 2]


def test_saved_results_stay_correlated_with_those_in_memory():
    s = session((ROOT / "tests" / "data" / "results-v1.symerr").read_text(encoding="utf-8"))
    results = {name: s[name] for name in s}
    for name, restored in se.loads(se.dumps(results)).items():
        assert (restored.unit, restored.name) == (results[name].unit, name)
        assert np.all(restored.dof == results[name].dof) and np.max((restored - results[name]).u) < 1e-15


def test_a_damaged_or_newer_file():
    assert "damaged" in refused(se.loads, SAMPLE[:-20]) and "damaged" in refused(se.loads, SAMPLE.replace("0.1", "0.7"))
    assert "upgrade" in refused(se.loads, SAMPLE.replace('"version": 1', '"version": 4'))
    assert "does not hold" in refused(se.loads, "[1]")


def _places(item):
    for key in item if isinstance(item, dict) else range(len(item)):
        yield item, key
        if isinstance(item[key], dict | list):
            yield from _places(item[key])


@given(
    st.integers(0, 10**6),
    st.sampled_from([None, -1, 0, 1, 3, 10**9, 1e308, 0.5, "", "add", "source", [], [0], {}, True]),
)
def test_any_edit_gives_results_or_an_error(position, replacement):
    content = json.loads(SAMPLE)
    del content["checksum"]
    places = list(_places(content))
    holder, key = places[position % len(places)]
    holder[key] = replacement
    with contextlib.suppress(se.SymerrError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for result in se.loads(json.dumps(content)).values():
            assert str(result) and (not isinstance(result, se.Quantity) or result.to_json())


def test_uncertainties_both_ways():
    a, b = se.correlated([(1, 0.1), (2, 0.3)], corr=0.6)
    x = se.measured([1.0, 2.0, 4.0], 0.2)
    ours = [a * b, a - b, (a * x).mean(), x[1]]
    theirs = list(map(se.to_uncertainties, ours))
    assert np.array(uncertainties.covariance_matrix(theirs)) == close(se.covariance(*ours), abs=1e-15)
    back = list(map(se.from_uncertainties, theirs))
    assert se.covariance(*back, *ours)[:4, 4:] == close(se.covariance(*ours), abs=1e-15)
    v = uncertainties.ufloat(3, 0.5)
    assert se.formula("p - 2*q")(p=2 * v, q=v).u == 0


def test_pint_both_ways():
    registry = pint.UnitRegistry()
    speed = se.measured(36, 3.6, unit="km/h")
    converted = se.to_pint(speed, registry).to("m/s")
    assert (converted.m.n, converted.m.s) == close((10, 1))
    assert pair(se.from_pint(converted) - speed) == close((0, 0), abs=1e-14)
    assert se.formula("T -> K")(T=registry.Quantity(20, "degC")).value == close(293.15)


def test_a_formula_from_sympy():
    x, y = sympy.symbols("x y")
    f = se.formula(sympy.Eq(y, sympy.E * sympy.Abs(x) ** sympy.Rational(1, 3) + sympy.Float(1 / 3) * sympy.Max(x, 1)))
    assert (f.name, f(x=-8).value) == ("y", close(2 * math.e + 1 / 3, rel=1e-15))
    assert pair(se.formula(sympy.I * x)(x=(2, 0.1)).imag) == close((2, 0.1))
    for bad in (sympy.Symbol("a b"), sympy.bessely(0, x), sympy.Integral(x, x), 3):
        assert refused(se.formula, bad)


def test_a_hosts_functions_stay_in_their_scope():
    own = {"cube": lambda x: x**3, "area": (np.multiply, lambda a, b: b, lambda a, b: a)}
    result = se.formula("cube(x) + area(x, x)", functions=own)(x=(2, 0.1))
    assert pair(result) == close((12, 1.6)) and se.second_order(result).bias == close(0.07, rel=1e-6)
    assert pair(session("y = area([1, 2] ± 0.1, cube(2))[1]", functions=own)["y"]) == close((16, 0.8))
    assert not se.validate("cube(x)") and "must be a function" in refused(se.formula, "f(x)", functions={"f": 3})


def test_caches_are_bounded():
    def memory_after(first):
        for k in range(first, first + 1200):
            assert se.formula(f"x*{k}.5")(x=(1, 0.1)).u
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    full, later = memory_after(0), memory_after(2000)
    tracemalloc.stop()
    assert later - full < 300_000


def test_importing_is_light_and_changes_nothing():
    probe = """
import decimal, sys, warnings, numpy, sympy
def state(): return numpy.geterr(), repr(decimal.getcontext()), list(warnings.filters), sys.getrecursionlimit()
before = state()
import symerr
assert str(symerr.measured("1.5 ± 0.1 km").to("m")) and state() == before
print(*{"numba", "pint", "matplotlib", "polars", "scipy", "rich"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, check=True).stdout.strip() == b""
