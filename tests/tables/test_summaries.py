"""Tables with a row for each group."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import close, refused

import symerr as se

GROUPS = {"a": [1.0, 2.0], "b": [3.0, 5.0, 4.5, 4.0], "c": [7.0, 7.5, 9.0]}
FRAME = pd.DataFrame([(lot, x, x + 1) for lot, xs in GROUPS.items() for x in xs], columns=["lot", "x", "z"])
HALF_WIDTHS = np.array([stats.t.ppf(0.975, len(xs) - 1) * stats.sem(xs) for xs in GROUPS.values()])


def reloaded(frame, folder):
    frame.to_csv(folder / "out.csv", index=False)
    return se.load(folder / "out.csv")


def test_a_mean_of_readings_keeps_its_dof_through_later_steps(tmp_path):
    means = se.table(FRAME, "m = readings(x)", by="lot")
    assert reloaded(means, tmp_path)["m"].expanded() == close(HALF_WIDTHS)
    assert reloaded(se.table(means, "y = 2*m"), tmp_path)["y"].expanded() == close(2 * HALF_WIDTHS)


def test_correlated_summaries_keep_their_dof(tmp_path):
    loaded = reloaded(se.table(FRAME, "m = readings(x); y = 2*m", by="lot"), tmp_path)
    assert (loaded["y"] + loaded["m"]).expanded() == close(3 * HALF_WIDTHS, rel=1e-6)


def test_a_shown_column_keeps_its_dof(tmp_path):
    se.show({"m": se.readings(FRAME.x, by=FRAME.lot)}, to=tmp_path / "out.csv")
    assert se.load(tmp_path / "out.csv")["m"].expanded() == close(HALF_WIDTHS)


def test_the_median_of_many_groups_takes_no_column_for_each():
    frame = pd.DataFrame({"lot": np.repeat(np.arange(210), 3), "x": np.arange(630.0), "u_x": 0.01})
    found = se.table(frame, "m = median(x)", by="lot")
    assert list(found) == ["lot", "m", "u_m"] and found.u_m.tolist() == close([0.01] * 210)
    assert found.m.tolist() == frame.groupby("lot").x.median().tolist()


@pytest.mark.parametrize("summary", ["mean", "sum", "sd", "weighted_mean"])
def test_a_second_column_is_not_taken_for_labels(summary):
    assert "takes one column" in refused(se.table, FRAME.assign(u_x=0.1, u_z=0.1), f"m = {summary}(x, z)")


def test_a_summary_does_not_reach_across_the_groups_of_its_table():
    assert "in groups already" in refused(se.table, FRAME, "m = mean(x, by = z)", by="lot")
