import numpy as np
import pandas as pd
import pytest
from support import refused

import symerr as se

SERIES = pd.Series([1.0, 2, 4], list("abc"))


@pytest.mark.parametrize(
    ("move", "labels"),
    [
        (np.flip, "cba"),
        (np.gradient, "abc"),
        (np.cumprod, "abc"),
        (lambda x: np.stack([x, x])[0], "abc"),
        (lambda x: np.column_stack([x, x])[:, 1], "abc"),
        (lambda x: np.take(x, [2, 0]), "ca"),
        (lambda x: np.delete(x, 1), "ac"),
        (lambda x: np.roll(x, 1), "abc"),
        (lambda x: np.where(x > 1, x, 0), "abc"),
    ],
)
def test_numpy_moves_labels_with_their_rows(move, labels):
    found, alike = move(se.measured(SERIES, 0.1)), SERIES[list(labels)]
    assert (found + alike).shape == alike.shape and "different indexes" in refused(lambda: found + alike[::-1])


def test_a_transpose():
    frame = pd.DataFrame([[1.0, 2], [4, 8]], index=["a", "b"], columns=["x", "y"])
    turned = se.measured(frame, 0.1).T
    assert not (turned - frame.T).value.any() and refused(lambda: turned - frame)


def test_a_polynomial_per_degree_takes_no_temperature_in_kelvin():
    assert "difference" in refused(np.polyval, [se.measured(2, unit="1/degC"), 1], se.measured(300, 1, unit="K"))
