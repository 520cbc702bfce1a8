import numpy as np
from support import close, refused

import symerr as se


def test_a_parameter_beside_hbar_is_angular():
    data = {"E": se.measured([1.0, 2, 3], 0.1, unit="eV"), "hbar": se.constant("hbar"), "n": np.array([1.0, 2, 3])}
    omega = se.fit("E = hbar*omega*n", data).params["omega"]
    assert "2π" in refused(omega.to, "Hz") and omega.to("rad/s").value == close(1 / 6.582119569e-16)


def test_a_parameter_beside_two_pi_f_is_not():
    f = se.measured([50.0, 60, 70], unit="Hz")
    data = {"X": se.measured(2 * np.pi * f.value, 0.1, unit="ohm"), "w": 2 * np.pi * f}
    assert se.fit("X = w*L", data).params["L"].to("H").value == close(1)
