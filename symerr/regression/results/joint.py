"""One equation of a joint fit, on its own rows and with the parameters of them all."""

import math
from typing import TypeVar

import numpy as np

from symerr.primitives.weights import row_weights, whitened
from symerr.regression.estimation.laws import BINOMIAL, POISSON
from symerr.regression.results.node import pool_for
from symerr.regression.results.parameters import Parameters
from symerr.regression.solvers.problem import Problem

P = TypeVar("P", bound=Parameters)


def equation_of(fit: P, number: int) -> P:
    weighting, values = fit.estimate.weighting, fit.solution.values
    data, rows = weighting.runs[number]
    problem = Problem(data, row_weights(fit.at_solution.weights, fit.n)[rows])
    columns = whitened(problem.columns(values), problem.weights)
    solution = fit.solution._replace(misfit=float(np.linalg.norm(columns[-1])), held=())
    part = object.__new__(type(fit))
    shared = ("has_rows", "bounds", "robust", "rescaled", "scale", "scale_dof", "where", "pool", "shared", "node")
    vars(part).update({name: getattr(fit, name) for name in (*shared, "factor", "estimates", "params", "levels")})
    part.estimate, part.whole = fit.estimate._replace(problem=problem, solution=solution), fit
    part.model, part.curve, part.solution, part.left_out = data.model, data.curve, solution, data.left_out
    part.n, part.sse, part.weighted = problem.rows, solution.misfit**2, weighting.is_stated[number]
    part.dof = max(1, round(part.n - np.square(fit.solution.factor.T @ columns[:-1]).sum()))
    part.from_scatter, part.s = fit.rescaled or not part.weighted, solution.misfit / math.sqrt(part.dof)
    law = weighting.laws[number]
    part.family = law.kind if law and law.kind in (POISSON, BINOMIAL) else "normal"
    if not part.weighted:
        part.s, part.scale_dof = weighting.scatters(values)[number]
        part.pool = pool_for(data.model, part.s * fit.scale, part.scale_dof)
    elif not fit.rescaled:
        part.scale_dof = math.inf
    return part
