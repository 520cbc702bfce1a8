from support import session

import symerr as se


def test_a_reopened_result_is_derived_whatever_the_order_of_its_units():
    result = session("n = 5 ± 0.1 [1/s]; v = n*2 [m]; rate = v/4 [m] -> Hz")["rate"]
    assert "2.500 ± 0.050 Hz" in str(se.derive(se.loads(se.dumps({"rate": result}))["rate"]))
