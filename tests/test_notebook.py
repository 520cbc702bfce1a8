import numpy as np
import pandas as pd
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from support import close, pair, refused
from traitlets.config import Config

import symerr as se


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    opened = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    opened.run_line_magic("load_ext", "symerr")
    yield opened
    opened.restore_sys_module_state()
    InteractiveShell.clear_instance()


def cell(shell, text, **names):
    shell.user_ns.update(names)
    with capture_output() as captured:
        shell.run_cell_magic("symerr", "", text)
    return [output.data for output in captured.outputs]


def test_names_go_both_ways_with_their_correlations(shell):
    m = se.measured(2, 0.1)
    (shown,) = cell(shell, "F = 3*m", m=m)
    assert pair(shell.user_ns["F"] - 3 * m) == (0, 0) and shell.user_ns["m"] is m
    assert shown["text/plain"] == "F = 6.00 ± 0.30" and "6.00" in shown["text/html"]


def test_definitions_stay_live_across_cells_and_python(shell):
    cell(shell, "F = m*a; a = 2")
    assert "F" not in shell.user_ns
    cell(shell, "F", m=5)
    assert shell.user_ns["F"].value == 10
    cell(shell, "G = F", a=3)
    assert shell.user_ns["G"].value == 15 and shell.user_ns["a"] == 3
    cell(shell, "delete a")
    assert "F" not in shell.user_ns


def test_an_array_that_changes_in_place_is_read_again(shell):
    x = np.array([1.0, 2.0])
    cell(shell, "total = sum(x)", x=x)
    x[0] = 10
    cell(shell, "total")
    assert shell.user_ns["total"].value == 12 and shell.user_ns["x"] is x


def test_a_cell_that_is_run_again_adds_its_uncertainty_once(shell):
    shell.user_ns["h"] = [1.0, 2.0]
    for _ in range(2):
        cell(shell, "h = h ± 0.1")
        assert shell.user_ns["h"].u == close([0.1, 0.1])


def test_frames_fits_functions_and_text(shell):
    frame = pd.DataFrame({"t (s)": [1.0, 2, 3], "y": [2.0, 4.1, 5.9], "u(y)": 0.1})
    cell(shell, "m = fit d.y = twice(b)*d.t; first = d.y[0]", d=frame, twice=lambda x: 2 * x)
    assert shell.user_ns["m"].params["b"].value == close(27.9 / 28)
    cell(shell, "gap = d.y[0] - first")
    assert pair(shell.user_ns["gap"]) == (0, 0)
    (shown,) = cell(shell, "plot other, caption = title", other=shell.user_ns["m"], title="Mine")
    assert "Mine" in shown["text/html"] and "<img" in shown["text/html"]


def test_pythons_other_names_do_not_get_in_the_way(shell):
    names = {"m": 7, "a": np, "b": object(), "sqrt": lambda x: 0, "digits": [1, "?"]}
    cell(shell, "style digits = 1; x = [1, 2, 3] m; y = [2, 4, 6.1]; fit y = a + b*x; r = sqrt(4)", **names)
    assert shell.user_ns["r"].value == 2 and shell.user_ns["b"].value == close(2.05) and shell.user_ns["m"] == 7


def test_an_error_names_its_line_and_keeps_what_came_before(shell):
    with capture_output() as captured:
        outcome = shell.run_cell("%%symerr\nx = 2\nlog(-x)")
    assert not outcome.success and shell.user_ns["x"].value == 2
    assert "2 | log(-x)" in captured.stdout and "Traceback" not in captured.stdout
    assert "Python's z cannot be used" in refused(cell, shell, "2*z", z=[1, "?"])
    with pytest.raises(UsageError):
        shell.run_cell_magic("symerr", "x = 1", "x")
