"""The examples' figures, against GTC and against SciPy on a closed form."""

import numpy as np
from GTC import ureal
from scipy.optimize import curve_fit
from scipy.special import lambertw
from support import ROOT, close, pair, session


def test_the_thermometer_table():
    s, reference = session('run "thermometer-table.symerr"', directory=ROOT / "examples"), ureal(0, 0.004)
    at_50, at_100, at_150 = (ureal(*each) + reference for each in [(0.031, 0.006), (0.058, 0.008), (0.049, 0.01)])
    low, high = ureal(70.215, 0.003), ureal(120.48, 0.003)
    low, high = low + at_50 + (at_100 - at_50) * (low - 50) / 50, high + at_100 + (at_150 - at_100) * (high - 100) / 50
    assert pair(s["T_high"]) == close((high.x, high.u)) and pair(s["rise"]) == close(((high - low).x, (high - low).u))


def test_the_reaction():
    def substrate(t, V, K, C0):
        return K * lambertw(C0 / K * np.exp((C0 - V * t) / K)).real

    s = session('run "reaction.symerr"', directory=ROOT / "examples")
    (V, K, C0), covariance = curve_fit(substrate, s["time"].value, s["substrate"].value, [2, 4, 20], ftol=1e-14)
    assert [s[name].value for name in ("V", "K", "C0")] == close([V, K, C0], rel=1e-6)
    assert [s[name].u for name in ("V", "K", "C0")] == close(np.diag(covariance) ** 0.5, rel=1e-4)
    half, slopes = (C0 / 2 + K * np.log(2)) / V, np.array([-(C0 / 2 + K * np.log(2)) / V, np.log(2), 0.5]) / V
    assert pair(s["t_half"]) == close((half, (slopes @ covariance @ slopes) ** 0.5), rel=1e-4)
