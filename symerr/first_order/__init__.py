"""The Taylor series to first order: Jacobians, and the variances, covariances and degrees of freedom that they give."""
