"""The quick covariances of a convolution and of a transform, on both sides of their limits, against dense matrices."""

import numpy as np
import pytest
from scipy.linalg import convolution_matrix
from scipy.sparse import csr_array
from support import close

import symerr as se
from symerr.primitives.convolution import Convolving
from symerr.primitives.fourier import Waves

SIZE = 300
KERNEL = np.cos(np.arange(20.0))
_WAVES = np.fft.fft(np.eye(SIZE))


def _banded(diagonals):
    cells = np.random.default_rng(0).random((SIZE, SIZE))
    return np.triu(np.tril(cells, diagonals - 1))


@pytest.mark.parametrize(
    ("step", "matrix", "most"),
    [
        (Convolving(KERNEL, SIZE), convolution_matrix(KERNEL, SIZE), 256),
        (Waves((SIZE,), (SIZE,), (0,), 1), np.vstack([_WAVES.real, _WAVES.imag]), 128),
    ],
)
def test_the_quick_route_ends_at_its_limit(step, matrix, most):
    rows, middle = np.arange(len(matrix)), _banded(most)
    found = step.covariances(step, csr_array(middle), rows, rows)
    assert found == close(np.diag(matrix @ middle @ matrix.T), abs=1e-8)
    assert step.covariances(step, csr_array(_banded(most + 1)), rows, rows) is None


@pytest.mark.parametrize("reach", [63, 64, 127, 128])
def test_neighbours_that_are_correlated(reach):
    """Each row is the sum of `reach` + 1 inputs, so the covariance has 2·reach + 1 diagonals."""
    picks = np.arange(SIZE)[:, None] + np.arange(reach + 1)
    rows = se.measured(np.ones(SIZE + reach), 0.1)[picks].sum(axis=1)
    mixing = 0.1 * convolution_matrix(np.ones(reach + 1), SIZE + reach, "valid")
    assert np.convolve(rows, KERNEL).u == close(np.linalg.norm(convolution_matrix(KERNEL, SIZE) @ mixing, axis=1))
    assert np.fft.fft(rows).real.u == close(np.linalg.norm(_WAVES.real @ mixing, axis=1))
