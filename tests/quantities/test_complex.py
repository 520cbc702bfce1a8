"""Complex quantities against NumPy's complex numbers, finite differences and GTC."""

import copy
import json
import pickle

import GTC
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, pair, refused

import symerr as se

VALUES = np.array([[0.5, -1.3, -0.4, 2.2], [0.7, 0.3, -1.9, -0.6]])
US = np.linspace(1e-4, 3e-4, 8).reshape(2, 4)
UFUNCS = (
    "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh"
)
UFUNCS += " square reciprocal negative conjugate sign absolute"
FUNCTIONS = {
    **{name: getattr(np, name) for name in UFUNCS.split()},
    "arithmetic": lambda z: (2 - z) * z[::-1] / (z + 1j) - 3j / z + z.real * (1 + 2j) - (2 + 1j) / z.imag,
    "with arrays": lambda z: (
        np.arange(4) * 1j * z.real + (z.imag - np.exp(1j * np.arange(4))) / np.array([1j, 2, 3, 4])
    ),
    "powers": lambda z: z**3 + z**-2 + z**0 + z**1.5 + z ** z[0] + 2**z + (1 + 1j) ** z.real + abs(z) ** 1j + (-2) ** z,
    "angle": lambda z: np.angle(z) + np.angle(z, deg=True),
    "sums": lambda z: np.cumsum(z) + z.mean() - np.sum(z.reshape(2, 2), axis=0)[1] + np.diff(z)[0],
    "scatter": lambda z: np.std(z, ddof=1) + np.prod(z[:3]),
    "products": lambda z: (
        z.reshape(2, 2) @ z.reshape(2, 2).T + np.vdot(z, z[::-1]) + z.real @ z + np.dot(z.real, [1j] * 4)
    ),
    "linalg": lambda z: np.linalg.trace(np.linalg.outer(z, z)) + np.linalg.vecdot(z, z[::-1]) + np.einsum("i,i", z, z),
    "interp": lambda z: (
        np.interp([0.5, 2.2], np.arange(4), z) + np.correlate(z, z[:3]) + np.average(z, weights=z.imag**2)
    ),
    "convolve": lambda z: np.convolve(z, [1, 2j]),
    "polyval": lambda z: np.polyval([1, 2j, 3], z) + np.polyval(z, 0.5),
    "joined": lambda z: np.concatenate([z.real, z, [1j], np.where(np.arange(4) > 1, z, 0)]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_against_finite_differences(name):
    def function(x):
        return FUNCTIONS[name](x[0] + 1j * x[1]) + 0j

    def flat(z):
        return np.concatenate([z.real, z.imag], axis=None)

    steps = np.diag(US.ravel()).reshape(8, 2, 4) / 10
    factor = np.array([flat(function(VALUES + step) - function(VALUES - step)) * 5 for step in steps]).T
    found, expected = function(se.measured(VALUES, US)), factor @ factor.T
    assert found.value == close(function(VALUES), 1e-12)
    np.testing.assert_allclose(se.covariance(found), expected, 1e-5, 1e-6 * expected.max())


numbers = st.complex_numbers(min_magnitude=0.1, max_magnitude=10)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(numbers, numbers, st.floats(2, 30))
def test_against_gtc(a, b, dof):
    def model(z, w, x):
        return (z * w + x) / (w + 20j) - x * z

    ours = model(se.measured(a, 1e-3 + 2e-3j, dof=dof), se.measured(b, 3e-3, dof=7), se.measured(2, 2e-3, dof=4))
    theirs = model(GTC.ucomplex(a, (1e-3, 2e-3), dof), GTC.ucomplex(b, 3e-3, 7), GTC.ureal(2, 2e-3, 4))
    assert ours.value == close(theirs.x) and se.covariance(ours).ravel() == close(list(theirs.v), abs=1e-18)


def test_willink_and_halls_dof():
    def model(z, x, y):
        return z * (1 + 2j) * x + (2 - 1j) * y

    sample = [1 + 2j, 1.1 + 2.3j, 0.8 + 1.9j, 1.05 + 1.8j]
    theirs = model(GTC.type_a.estimate(sample), GTC.ureal(2, 0.2, 4), GTC.ureal(1, 0.3, 9))
    ours = model(se.readings(sample), se.measured(2, 0.2, dof=4), se.measured(1, 0.3, dof=9))
    assert ours.dof == close(theirs.df) and se.covariance(ours).ravel() == close(list(theirs.v))
    rows = se.measured([2.0, 1, 3], [0.02, 0.03, 0.01], dof=4)
    theirs = sum(GTC.ureal(x, u, 4) * weight for x, u, weight in zip(rows.value, rows.u, [1 + 2j, 1j, 3 - 1j]))
    assert (rows * [1 + 2j, 1j, 3 - 1j]).sum().dof == close(theirs.df) and (rows * (1 + 2j)).dof == close([4] * 3)
    assert se.measured(1j, 0.1, dof=5).dof == close(5) and se.measured(1j, 0.1).dof == np.inf


def test_an_impedance_keeps_its_parts_and_its_units():
    r, x = se.measured(50, 0.5, unit="ohm"), se.measured(0.04, 0.0008, unit="kohm")
    z = r + 1j * x
    assert z.real is r and (z.value, z.u) == close((50 + 40j, 0.5 + 0.8j))
    assert (se.measured(2, unit="V") / z).to("mA").value == close(2000 / (50 + 40j))
    assert np.sqrt(z * z).to("ohm").value == close(50 + 40j) and (z * 0).unit == z.unit
    assert se.polar(r, se.measured(90, 1, unit="deg")).value == close(50j)
    assert "but the imaginary part is a plain number" in refused(lambda: r + 1j)
    assert (
        "order" in refused(lambda: z < z)
        and "numpy.floor" in refused(np.floor, z)
        and "numpy.sort" in refused(np.sort, z)
    )
    assert "is complex" in refused(se.monte_carlo, z) and refused(np.exp, z)


@pytest.mark.parametrize("scale", [1e-200, 1e-59, 1e-61, 1e59, 1e61, 1e200])
def test_division_at_any_scale(scale):
    found, plain = (se.measured((1 + 2j) * s, 0.01 * s) / se.measured((3 + 4j) * s, 0.02 * s) for s in (scale, 1))
    assert (found.value, found.u) == close((plain.value, plain.u))
    assert "division by zero" in refused(lambda: found / se.measured(0j, 0.1))


def test_a_row_that_misses_one_part_is_left_out_whole():
    with pytest.warns(se.SymerrWarning, match="leaves out 1 row"):
        assert (se.measured([1.0, 2, 6], 0.1) + 1j * se.measured([1.0, 3, np.nan], 0.1)).mean().value == 1.5 + 2j


def test_monte_carlo_stays_on_its_branch():
    root = np.sqrt(se.measured(-4 + 0j, 0.01))
    assert pair(se.monte_carlo(root.imag, 4000)) == close(pair(root.imag), 0.05)


def test_lists_and_arrays_of_objects():
    z, x = se.measured(1 + 2j, 0.1), se.measured(2, 0.1)
    assert np.mean([z, 3 * z]).u == close(2 * z.u) and np.exp(np.array([z, z]))[1].u == close(np.exp(z).u)
    assert (x * [z, x, 1j]).value == close([2 + 4j, 4, 2j]) and se.readings((1j, 3j)).value == 2j
    assert "two rows" in refused(lambda: x * (1j, 0.1)) and "two rows" in refused(lambda: (1j, 0.1) * z)


@pytest.mark.parametrize("text", ["(z - w)/(z + x)", "abs(z*w + x)", "exp(1j*x)*z/w"])
def test_a_formula_on_plain_numbers_is_compiled(text, monkeypatch):
    inputs = {"z": (3 + 4j, 0.01 + 0.02j), "w": (np.complex128(1 - 2j), 0.03), "x": (2, 0.01)}
    formula, quantities = se.formula(text), {name: se.measured(*given) for name, given in inputs.items()}
    expected = formula(**quantities)
    with monkeypatch.context() as patched:
        patched.setattr(type(formula.model), "evaluate", None)
        found, numbers = formula(**inputs), formula.evaluate(**inputs)
    assert pair(found) == close(pair(expected)) and numbers == close(pair(expected))
    for each in (found, pickle.loads(pickle.dumps(formula(**inputs))), se.loads(se.dumps({"y": found}))["y"]):
        assert se.covariance(each) == close(se.covariance(expected), abs=1e-18)
    assert formula(z=3.0, w=1, x=2j).value == close(eval(text, {"exp": np.exp, "z": 3, "w": 1, "x": 2j}))
    assert "negative" in refused(formula, **inputs | {"z": (1j, 0.1 - 0.1j)})
    assert refused(formula, **inputs | {"z": (complex("inf"), 0.1)}) and refused(formula, z=inputs["z"])


def test_printing():
    z = se.measured(3 - 4j, 0.1 + 0.2j, unit="V", name="U", dof=5)
    assert repr(z) == "((3.00 ± 0.10) - (4.00 ± 0.20)j) V" and f"{z:.1uS}" == "((3.0(1)) - (4.0(2))j) V"
    assert z.format(polar=True) == "5.00 ± 0.17 V ∠ -0.927 ± 0.029 rad"
    assert z.render() == "U = ((3.00 ± 0.10) - (4.00 ± 0.20)j) V  (5 dof)"
    assert repr(se.measured([1j], 0.1)) == "[(0.00 ± 0.10) + (1.00 ± 0.10)j]"
    assert json.loads(json.dumps(z.to_json()))["imag"]["u"] == 0.2


def test_it_is_saved_and_pickled_whole():
    z = np.fft.rfft(se.measured([1.0, 2, 4, 3], 0.1, unit="V")).named("S") * se.measured(1j, 0.01)
    for twin in (se.loads(se.dumps({"z": z}))["z"], pickle.loads(pickle.dumps(z)), copy.deepcopy(z)):
        assert twin.unit == "V" and twin.u == close(z.u) and np.abs((twin - z).u).max() < 1e-15


@pytest.mark.parametrize(
    "function", [np.arcsin, np.arccos, np.arctanh, np.arccosh, np.arcsinh, np.arctan, np.sqrt, np.log]
)
@pytest.mark.parametrize("axis", [1, 1j])
def test_on_a_branch_cut_it_takes_numpys_side(function, axis):
    x = np.array([-3, -0.5, 0.5, 3])
    assert function(se.measured(x, 1e-6) * complex(axis)).value == close(function(x * axis + 0j))


def test_log1p_keeps_the_digits_of_a_small_row_beside_a_large_one():
    assert np.log1p(se.measured([1e-20 + 1e-20j, 3 + 0j], 1e-25)).value.real == close([1e-20, np.log(4)])


@pytest.mark.parametrize("method", ["cumsum", "std", "var", "prod", "transpose", "flatten", "copy", "trace", "exp"])
def test_the_methods_of_an_array(method):
    cells = np.array([[1 + 2j, 3], [0.5j, -1 - 1j]])
    right = np.exp(cells) if method == "exp" else getattr(cells, method)()
    assert getattr(se.measured(cells, 0.001), method)().value == close(right)
    assert "numpy.max does not take complex" in refused(se.measured(cells, 0.001).max)
