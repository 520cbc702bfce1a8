"""`numpy.linalg` on real and complex quantities, with a file for each kind of problem."""
