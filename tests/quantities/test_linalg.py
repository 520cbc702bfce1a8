"""numpy.linalg and numpy.fft against NumPy on plain numbers, and finite differences."""

import tracemalloc

import numpy as np
import pytest
from numpy import fft
from numpy import linalg as la
from support import close, refused

import symerr as se

MATRIX = np.array([[4, 1, 0.5], [1.2, 3, -1], [0.2, -0.8, 5]])
US = np.linspace(0.001, 0.003, 9).reshape(3, 3)


def normals(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def parts(found):
    if isinstance(found, tuple):
        return [part for each in found for part in parts(each)]
    return [found.real, found.imag] if isinstance(found, se.ComplexQuantity) or np.iscomplexobj(found) else [found]


def flat(found):
    return np.concatenate([np.ravel(getattr(part, "value", part)) for part in parts(found)])


def assert_propagates(function, values, us):
    steps = np.diag(np.broadcast_to(us, values.shape).ravel()).reshape(-1, *values.shape) / 100
    factor = np.array([(flat(function(values + step)) - flat(function(values - step))) * 50 for step in steps]).T
    found, right = function(se.measured(values, us)), function(values)
    assert list(map(np.shape, parts(found))) == list(map(np.shape, parts(right)))
    assert flat(found) == close(flat(right), abs=1e-12)
    expected = factor @ factor.T
    assert np.concatenate([np.ravel(part.u) for part in parts(found)]) == close(expected.diagonal() ** 0.5, 1e-5, 1e-9)
    np.testing.assert_allclose(se.covariance(*parts(found)), expected, 1e-5, 1e-6 * expected.max())


def complex_of(a):
    return a + 1j * a[::-1].T ** 2 / 9


def stack_of(a):
    return np.stack([a, a.T + np.eye(len(a))])


OF_A_MATRIX = {
    "solve": lambda a: la.solve(a, a[0] + 1),
    "solve, exact matrix": lambda a: la.solve(MATRIX, a),
    "solve, stack": lambda a: la.solve(stack_of(a), a[:, :2] ** 2),
    "solve, stack and vector": lambda a: la.solve(stack_of(a), np.ones(3)),
    "solve, complex": lambda a: la.solve(complex_of(a), [1, 2j, 3]),
    "solve, complex right side": lambda a: la.solve(a, 1j * a[0] + 1),
    "inv": la.inv,
    "inv, stack": lambda a: la.inv(stack_of(a)),
    "inv, complex": lambda a: la.inv(complex_of(a)),
    "det": la.det,
    "det, singular": lambda a: la.det(a - MATRIX + np.arange(9).reshape(3, 3)),
    "det, complex": lambda a: la.det(stack_of(complex_of(a))),
    "slogdet": lambda a: la.slogdet(-a)[1],
    "eigvalsh": lambda a: (la.eigvalsh(a), la.eigvalsh(stack_of(a), "U")),
    "eigvalsh, complex": lambda a: la.eigvalsh(complex_of(a)),
    "eigh": lambda a: la.eigh(stack_of(a)),
    "svdvals": lambda a: (la.svdvals(a[:2]), la.svd(complex_of(a), compute_uv=False)),
    "svd": la.svd,
    "svd, tall and wide": lambda a: (la.svd(a[:, :2], False), la.svd(stack_of(a)[:, :2], False)),
    "cholesky": lambda a: (la.cholesky(a), la.cholesky(stack_of(a), upper=True)),
    "qr": lambda a: (la.qr(a[:, :2]), la.qr(a[:2])),
    "pinv": lambda a: (la.pinv(a[:2]), la.pinv(stack_of(a)[..., :2]), la.pinv(complex_of(a)[:, :2])),
    "lstsq": lambda a: (*la.lstsq(a[:, :2], a[:, 2])[:2], la.lstsq(a[:2], a[:2, ::-1] ** 2)[0]),
    "lstsq, exact and deficient": lambda a: la.lstsq(np.ones((3, 2)), a)[0],
    "matrix norms": lambda a: tuple(la.norm(a, order) for order in (None, "fro", "nuc", 1, -1, 2, -2, np.inf)),
    "vector norms": lambda a: tuple(la.norm(a, order, 0, True) for order in (None, 1, 3, np.inf, -np.inf)),
    "named norms": lambda a: (la.vector_norm(complex_of(a), ord=1), la.matrix_norm(stack_of(a))),
    "cond": lambda a: (la.cond(a), la.cond(a, 1)),
    "powers": lambda a: (la.matrix_power(a, -3), la.multi_dot([a, MATRIX, a[0]]) / 1e4),
    "tensors": lambda a: (la.tensorinv(a[:, :, None], 1), la.tensorsolve(a[:, :, None], a[0]), la.vecdot(a, a.T)),
}


@pytest.mark.parametrize("name", OF_A_MATRIX)
def test_of_a_matrix(name):
    assert_propagates(OF_A_MATRIX[name], MATRIX, US)


@pytest.mark.parametrize(
    "function",
    [
        la.inv,
        la.eigvalsh,
        la.svdvals,
        la.cholesky,
        la.det,
        lambda a: la.solve(a, np.ones((9, 2))),
        lambda a: la.eigh(a)[1] ** 2,
        lambda a: la.inv(a + a.T),
        lambda a: la.inv(a) + a,
        lambda a: la.inv(a * a.mean()),
        lambda a: la.solve(a, a[0] ** 2),
    ],
)
def test_of_a_matrix_too_large_for_a_dense_jacobian(function):
    assert_propagates(
        function, normals(9, 9) / 3 + np.diag(np.arange(3.0, 12)), np.linspace(1e-4, 3e-4, 81).reshape(9, 9)
    )


@pytest.mark.parametrize("size", [3, 8, 9])
def test_a_stack_is_its_matrices_one_by_one(size):
    a = se.measured(normals(2, size, size) / 3 + np.diag(np.arange(3.0, 3 + size)), 1e-4)
    for function in (lambda a: la.inv(a) @ np.arange(size), la.eigvalsh, la.cholesky, lambda a: la.solve(a, a**2)):
        assert function(a).u[1] == close(function(a[1]).u, 1e-7, 1e-15)


def test_long_stacks_and_large_ones(monkeypatch):
    many, large = se.measured(normals(5000, 3, 3) + 9 * np.eye(3), 1e-3), se.measured(normals(2, 100, 100), 1e-3)
    with monkeypatch.context() as patched:
        patched.setattr("symerr.first_order.terms.MAX_WORK", 0)
        found = (la.inv(many) @ np.ones(3)).u, (large @ large.value).u, (large @ large.value[0]).u
    assert found[0][7] == close((la.inv(many[7]) @ np.ones(3)).u)
    assert found[1][1, 0] == close(1e-3 * la.norm(large.value[1], axis=0)) and found[2][0, 5] == close(found[1][0, 5])
    one = se.measured(normals(9, 9) + 9 * np.eye(9), 1e-3)
    assert la.solve(one, normals(400, 9, 1)).u[0] == close(la.solve(one, normals(9, 1)).u)


@pytest.mark.parametrize("size", [16, 17])
def test_a_product_of_stacks(size):
    a, b = se.measured(normals(2, size, size), 1e-3), se.measured(normals(2, size, size)[::-1], 2e-3)
    found = se.loads(se.dumps({"y": a @ (a + b)}))["y"]
    assert found.value == close(a.value @ (a + b).value) and found.u[1] == close((a[1] @ (a[1] + b[1])).u)


TRANSFORMS = {
    "fft": fft.fft,
    "ifft": lambda x: fft.ifft(x, norm="ortho"),
    "magnitudes": lambda x: np.abs(fft.rfft(x)),
    "phases": lambda x: np.angle(fft.fft(x)[1:3]),
    "padded and cut": lambda x: (fft.rfft(x, len(x) + 3), fft.fft(x, 5, norm="forward")),
    "of differences": lambda x: np.abs(fft.rfft(np.diff(x))),
    "less the mean": lambda x: np.abs(fft.rfft((x - x.mean()) * np.hanning(len(x)))),
    "of a complex signal": lambda x: np.abs(fft.ifft(x * np.exp(0.3j * np.arange(len(x))) + 1j * np.roll(x, 1))),
    "mixed frequencies": lambda x: (fft.rfft(x)[1:] * fft.fft(x)[: len(x) // 2]).real + x[: len(x) // 2],
    "filter": lambda x: fft.irfft(fft.rfft(x) / (1 + 0.2j * np.arange(len(x) // 2 + 1))),
    "odd length": lambda x: (fft.irfft(x + 2j * x[::-1], 7), fft.hfft(x, 6), fft.ihfft(x)),
    "along an axis": lambda x: np.abs(fft.fft(x.reshape(-1, 2), axis=0)),
    "two axes": lambda x: (fft.fft2(x.reshape(2, -1)), fft.irfftn(fft.rfftn(x.reshape(-1, 2)) * 2j, (3, 4), (0, 1))),
    "image": lambda x: np.abs(fft.rfft2(np.diff(x.reshape(2, -1)) + x.reshape(2, -1)[:, 1:] ** 2, axes=(1, 0))),
    "images": lambda x: np.abs(fft.ifftn((x + 2j * x[::-1]).reshape(1, 2, -1), norm="ortho", axes=(2, 1))),
    "shifted": lambda x: (fft.fftshift(fft.fft(x[1:])), fft.ifftshift(x[1:])),
}


@pytest.mark.parametrize("length", [6, 70])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name, length):
    assert_propagates(TRANSFORMS[name], normals(length) + 0.3, np.linspace(1e-4, 3e-4, length))


@pytest.mark.parametrize("length", [6, 70])
def test_the_dof_of_a_spectrum(length):
    us = np.linspace(1, 3, length)
    weights = fft.rfft(np.diag(us))[:, 1:3].imag
    found = fft.rfft(se.measured(normals(length), us, dof=4))[1:3].imag
    assert found.dof == close(4 * (weights**2).sum(0) ** 2 / (weights**4).sum(0))


def test_large_jobs_need_no_passes_no_draws_and_little_memory(monkeypatch):
    monkeypatch.setattr("symerr.first_order.terms.MAX_WORK", 0)
    monkeypatch.setattr("symerr.sampling.uncertainty.second_look", None)
    values, signal = normals(100, 100) + 30 * np.eye(100), normals(4096)
    a, inverse = se.measured(values, 0.01), la.inv(values)
    la.inv(a[:9, :9]).u, np.abs(fft.rfft(se.measured(signal[:200], 1e-4))).u
    tracemalloc.start()
    us = la.inv(a).u, la.solve(a, se.measured(signal[:100], 0.01)).u, np.abs(fft.rfft(se.measured(signal, 1e-3))).u
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6e6
    np.testing.assert_allclose(us[0], 0.01 * np.outer(la.norm(inverse, axis=1), la.norm(inverse, axis=0)))
    assert us[1] == close(0.01 * la.norm(inverse, axis=1) * np.hypot(1, la.norm(inverse @ signal[:100])))
    assert us[2][1:-1] == close(np.full(2047, 1e-3 * 2048**0.5))


def test_an_image_and_the_power_of_a_long_signal(monkeypatch):
    signal = normals(2**14)
    power = np.sum(np.abs(fft.fft(se.measured(signal, 1e-5))) ** 2)
    assert power.u == close(2**14 * 2e-5 * la.norm(signal))
    monkeypatch.setattr("symerr.first_order.terms.MAX_WORK", 0)
    assert np.abs(fft.fft2(se.measured(signal.reshape(128, 128), 1e-5))).u[3, 5] == close(128e-5 / 2**0.5)


def test_a_filter_never_holds_a_large_covariance():
    length = 3000
    response, signal = 1 / (1 + 0.01j * np.arange(length // 2 + 1)), se.measured(normals(length), 0.1)
    tracemalloc.start()
    us = fft.irfft(fft.rfft(signal) * response)[:20].u
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert us == close(np.full(20, 0.1 * la.norm(fft.irfft(response)))) and peak < 20e6


@pytest.mark.parametrize("scale", [1e-20, 1e-40, 1e40, 1e-150, 1e150])
def test_at_any_scale(scale):
    values = normals(9, 9) + 5 * np.eye(9)
    plain, scaled = se.measured(values, 0.01), se.measured(values * scale, 0.01 * scale)
    assert la.inv(scaled).u * scale == close(la.inv(plain).u)
    assert la.norm(scaled).u / scale == close(la.norm(plain).u)
    assert la.inv(se.measured(np.diag([scale, 1]), np.diag([scale, 1]) / 100)).u[0, 0] == close(0.01 / scale)


@pytest.mark.parametrize("scale", [1e3, 1e30, 1e200])
def test_a_row_on_another_scale_does_not_make_a_matrix_singular(scale):
    rows = np.array([scale, 1, 1])
    found = la.solve(se.measured(MATRIX * rows[:, None], 0.0), se.measured(rows, 0.01 * rows))
    assert found.value == close(la.solve(MATRIX, np.ones(3)))
    assert found.u == close(0.01 * la.norm(la.inv(MATRIX), axis=1))


def test_units():
    a, b = se.measured(MATRIX, US, unit="ohm"), se.measured([1.0, 2, 3], 0.01, unit="V")
    assert la.solve(a, b).to("A").value == close(la.solve(MATRIX, b.value))
    assert la.inv(a).to("mS").value == close(1000 * la.inv(MATRIX))
    assert la.det(a).to("ohm^3").value == close(la.det(MATRIX))
    assert la.lstsq(a[:, :2], b)[0].to("A").value == close(la.lstsq(MATRIX[:, :2], b.value)[0])
    assert la.pinv(se.measured(MATRIX, unit="ohm")).to("S").value == close(la.inv(MATRIX))
    assert la.cholesky(se.measured(MATRIX, US, unit="m^2")).to("cm").value == close(100 * la.cholesky(MATRIX))
    assert fft.irfft(fft.rfft(b, 4)).unit == la.norm(b).unit == "V" and la.svd(a).U.unit == la.qr(a).Q.unit == ""


def test_first_order_that_is_blind_gets_a_second_look():
    off_diagonal = se.measured(np.eye(2), [[0, 0.1], [0.1, 0]])
    assert la.det(off_diagonal).u == close(0.01, 0.05) and la.inv(off_diagonal).u[0, 0] == close(0.01, 0.1)
    assert la.eigvalsh(off_diagonal).u == close([0.1, 0.1], 0.45)
    assert la.norm(se.measured([0.0, 0.0], 1)).u == close((2 - np.pi / 2) ** 0.5, 0.03)


def test_monte_carlo_keeps_the_sign_of_an_eigenvector():
    found = la.eigh(se.measured(MATRIX, 0.01))[1][0, 1]
    assert se.monte_carlo(found, 4000).u == close(found.u, 0.05)


@pytest.mark.parametrize("size", [1e-200, 1e200])
@pytest.mark.parametrize(
    ("function", "power"),
    [
        (lambda a: la.svd(a).U, 0),
        (lambda a: la.svd(a).Vh, 0),
        (lambda a: la.qr(a).Q, 0),
        (lambda a: la.pinv(a[:, :2]), -1),
        (lambda a: la.norm(a[0], 3), 1),
        (lambda a: la.norm(a[0], -2), 1),
        (lambda a: np.corrcoef(a)[0, 1], 0),
    ],
)
def test_sizes_whose_squares_leave_the_range_of_floats(function, power, size):
    steps = np.diag(US.ravel()).reshape(-1, 3, 3) / 100
    u = la.norm([(function(MATRIX + step) - function(MATRIX - step)) * 50 for step in steps], axis=0)
    found = function(se.measured(MATRIX * size, US * size))
    assert found.value == close(function(MATRIX) * size**power)
    assert found.u == close(u * size**power, 1e-5)


def test_close_eigenvalues_stay_apart_where_their_errors_are_shared():
    vectors = la.eigh(se.measured(1, 0.1) * np.diag([1, 1 + 1e-9])).eigenvectors
    assert vectors.value == close(np.eye(2)) and vectors.u == close(np.zeros((2, 2)), abs=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda a: la.inv(a * 0), "singular"),
        (lambda a: la.solve(a - MATRIX + np.arange(1, 10).reshape(3, 3) / 10, a[0]), "singular"),
        (lambda a: la.inv(np.stack([a, a[[0, 0, 1]]])), "at [1] of the stack is singular"),
        (lambda a: la.det(a[:2]), "square"),
        (lambda a: la.solve(a, np.ones(2)), "shape (2,)"),
        (lambda a: la.eigh(a - MATRIX + np.eye(3)), "equal eigenvalues"),
        (lambda a: la.svd(a - MATRIX + np.eye(3)), "equal or zero singular values"),
        (lambda a: la.eigh(a - MATRIX + np.diag([1, 1 + 1e-9, 2])), "equal eigenvalues"),
        (lambda a: la.svd(a - MATRIX + np.diag([1, 1 + 1e-9, 2])), "equal singular values"),
        (lambda a: la.cond(a[[0, 0, 1]]), "singular"),
        (lambda a: la.svd(a[:2]), "not determined"),
        (lambda a: la.cholesky(-a), "not positive definite"),
        (lambda a: la.lstsq(a[:, [0, 0]], a[0]), "full rank"),
        (lambda a: la.inv(a * [1, np.nan, 1]), "[0, 1] is missing"),
        (lambda a: fft.fft(a[0] * [1, np.nan, 1]), "[1] is missing"),
        (lambda a: fft.rfft(1j * a), "real array"),
        (lambda a: fft.fft(a, 0), "at least 1"),
        (lambda a: fft.fft(a, axis=2), "no axis 2"),
        (lambda a: fft.fft(a, norm="unit"), "ortho"),
        (lambda a: fft.fft(se.measured([20.0, 21], 0.1, unit="°C")), "temperatures"),
        (lambda a: la.det(a * 1e200), "too large"),
        (la.eig, "numpy.linalg.eig"),
    ],
)
def test_bad_input(call, cause):
    assert cause in refused(call, se.measured(MATRIX, US))
