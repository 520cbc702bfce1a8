import pytest
from support import close

import symerr as se


@pytest.mark.parametrize(("others", "cancels"), [("A*K*mol*cd*s*dB", True), ("A*K*mol*cd*s*dB*kg", False)])
def test_factors_that_cancel_are_sought_among_the_first_eight(others, cancels):
    product = se.measured(2, unit=f"{others}*L") / se.measured(4, unit="m^3")
    assert ("L" not in product.unit) == cancels
    assert product.to(others).value == close(5e-4)
