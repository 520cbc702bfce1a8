"""Varied laboratory models, each with true parameters and rows drawn at random, at any scale."""

import numpy as np
from scipy.optimize import least_squares

import symerr as se


def _peaks(shape, count, base):
    def draw(rng):
        centres = (np.arange(count) + rng.uniform(0.3, 0.7, count)) / count * rng.uniform(0.5, 0.9) + 0.05
        widths = rng.uniform(0.08, 0.25, count) / count * 0.7
        own = {f"{n}{i}": v for i in range(count) for n, v in zip("Ams", (rng.uniform(0.2, 1), centres[i], widths[i]))}
        return own | {name: rng.uniform(*ends) for name, ends in base[1].items()}

    return " + ".join([base[0], *(shape.format(i) for i in range(count))]), draw


def _uniform(**ends):
    return lambda rng: {name: rng.uniform(*each) for name, each in ends.items()}


GAUSS, LORENTZ = "A{0}*exp(-(x - m{0})**2/(2*s{0}**2))", "A{0}/(1 + ((x - m{0})/s{0})**2)"
FLAT, SLOPED = ("B", {"B": (0, 0.5)}), ("B + C*x", {"B": (0, 0.5), "C": (-0.3, 0.3)})
FALLING = "B*exp(-k*x)", {"B": (0.3, 1), "k": (1, 4)}

# The model and its parameters for x from 0 to 1; the number of rows; and whether x is spread over decades
MODELS = {
    "one peak": (*_peaks(GAUSS, 1, SLOPED), 40, False),
    "two peaks": (*_peaks(GAUSS, 2, FLAT), 100, False),
    "two lines on a slope": (*_peaks(LORENTZ, 2, SLOPED), 200, False),
    "two peaks on a decay": (*_peaks(GAUSS, 2, FALLING), 250, False),
    "three peaks": (*_peaks(GAUSS, 3, FLAT), 300, False),
    "four lines": (*_peaks(LORENTZ, 4, FLAT), 1000, False),
    "a shoulder": (
        f"B + {GAUSS.format(0)} + {GAUSS.format(1)}",
        _uniform(
            B=(0, 0.3), A0=(0.8, 1), m0=(0.4, 0.45), s0=(0.05, 0.07), A1=(0.2, 0.5), m1=(0.55, 0.6), s1=(0.03, 0.06)
        ),
        150,
        False,
    ),
    "narrow dips": (
        f"B + C*x - {LORENTZ.format(0)} - {LORENTZ.format(1)}",
        _uniform(
            B=(1, 2),
            C=(-1, 1),
            A0=(0.3, 1),
            m0=(0.1, 0.45),
            s0=(0.002, 0.006),
            A1=(0.3, 1),
            m1=(0.55, 0.9),
            s1=(0.002, 0.006),
        ),
        2000,
        False,
    ),
    "two waves": (
        "A*sin(k1*x + h1) + B*sin(k2*x + h2)",
        _uniform(A=(0.5, 1), B=(0.3, 1), k1=(15, 40), k2=(50, 120), h1=(-3, 3), h2=(-3, 3)),
        150,
        False,
    ),
    "hockey stick": ("B + C*max(x - m, 0)", _uniform(B=(0, 1), C=(1, 3), m=(0.2, 0.8)), 20, False),
    "broken stick": ("B + C*x + D*abs(x - m)", _uniform(B=(0, 1), C=(-1, 1), D=(0.5, 2), m=(0.2, 0.8)), 30, False),
    "plateau": ("if(x < m, B + C*(x - m), B)", _uniform(B=(0.5, 1), C=(1, 3), m=(0.2, 0.8)), 25, False),
    "two breaks": (
        "B + C*x + D*max(x - m1, 0) - E*max(x - m2, 0)",
        _uniform(B=(0, 1), C=(-1, 1), D=(2, 4), E=(2, 5), m1=(0.2, 0.4), m2=(0.6, 0.8)),
        60,
        False,
    ),
    "logistic of four": (
        "B + (A - B)/(1 + (m/x)**h)",
        _uniform(A=(0.7, 1), B=(0, 0.2), m=(0.01, 0.1), h=(0.7, 3)),
        16,
        True,
    ),
    "logistic of five": (
        "B + (A - B)/(1 + (x/m)**h)**g",
        _uniform(A=(0.7, 1), B=(0, 0.2), m=(0.01, 0.05), h=(1, 3), g=(0.4, 1.5)),
        48,
        True,
    ),
    "Richards": (
        "B + A/(1 + g*exp(-k*(x - m)))**(1/g)",
        _uniform(A=(0.5, 1), B=(0, 0.2), m=(0.35, 0.6), k=(12, 25), g=(0.5, 3)),
        60,
        False,
    ),
    "two decays": (
        "A*exp(-k1*x) + A2*exp(-k2*x) + B",
        _uniform(A=(0.4, 1), A2=(0.4, 1), B=(0, 0.2), k1=(25, 60), k2=(3, 6)),
        120,
        False,
    ),
    "absorption": (
        "A*k1/(k1 - k2)*(exp(-k2*x) - exp(-k1*x))",
        _uniform(A=(0.5, 1), k1=(12, 30), k2=(1.5, 4)),
        20,
        False,
    ),
    "stretched decay": ("B + A*exp(-(x/s)**h)", _uniform(A=(0.5, 1), B=(0, 0.2), s=(0.1, 0.3), h=(0.5, 2)), 40, False),
    "inhibition": ("A*x/(m + x + x**2/s)", _uniform(A=(0.5, 1), m=(0.01, 0.04), s=(0.1, 0.5)), 14, True),
    "ringing": (
        "B + A*exp(-k1*x)*cos(k2*x + h)",
        _uniform(A=(0.5, 1), B=(-0.2, 0.2), k1=(0.5, 4), k2=(15, 90), h=(-3, 3)),
        200,
        False,
    ),
    "resonance": (
        "A/sqrt((m**2 - x**2)**2 + (s*x)**2)",
        _uniform(A=(0.02, 0.05), m=(0.3, 0.8), s=(0.03, 0.2)),
        50,
        False,
    ),
    "step": (
        "B + C*x + A*erf((x - m)/s)",
        _uniform(A=(0.3, 1), B=(0, 1), C=(-0.5, 0.5), m=(0.3, 0.7), s=(0.03, 0.1)),
        60,
        False,
    ),
}


def finds_the_minimum(name, seed):
    """Whether a fit with no start does as well as SciPy does from the true parameters.

    None if SciPy finds no minimum near them either.
    """
    rng = np.random.default_rng([seed, len(name)])
    right, draw, rows, over_decades = MODELS[name]
    truth, formula = draw(rng), se.formula(right)
    x = (
        np.geomspace(1e-3, 1, rows)
        if over_decades
        else np.sort(np.linspace(0.02, 1, rows) + rng.uniform(0, 0.3 / rows, rows))
    )

    def curve(values):
        try:
            return formula(x=x, **dict(zip(truth, values.tolist()))).value
        except (se.SymerrError, se.SymerrWarning):
            return np.full(rows, 1e6)

    exact = curve(np.array(list(truth.values())))
    y = exact + rng.normal(0, rng.uniform(0.003, 0.03) * np.ptp(exact), rows)
    best = least_squares(lambda values: curve(values) - y, list(truth.values()), method="lm", max_nfev=300)
    if not best.success or np.linalg.cond(best.jac / np.linalg.norm(best.jac, axis=0)) > 1e4:
        return None
    x_scale, y_scale = 10.0 ** rng.uniform(-9, 9), 10.0 ** rng.uniform(-12, 12)
    x = x + 500 * (seed % 2 and "x - m" in right and "*x)" not in right)  # as a spectrum's wavelengths are
    try:
        found = se.fit(f"y = {right}", {"x": x * x_scale, "y": y * y_scale})
    except se.SymerrError:
        return False
    return bool(found.sse / y_scale**2 <= 2 * best.cost * (1 + 1e-5))
