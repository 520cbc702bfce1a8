"""What other tools call our inputs. They are not synonyms, since their arguments mean other things there."""

_OURS = {
    "rectangular(centre, half_width)": "uniform rect flat",
    "measured(value, u), or value ± u": "normal gaussian gauss ufloat ureal",
    "measured(value, u, dof = 9)": "student student_t t_distribution",
    "arcsine(centre, half_width)": "u_shaped ushaped u_shape",
    "triangular(centre, half_width)": "triangle triang",
    "trapezoidal(centre, half_width, top)": "trapezium trap",
    "curvilinear(centre, half_width, d)": "ctrap curvilinear_trapezoid",
    "exponential(mean)": "expon",
    "lognormal(mean, u)": "log_normal lognorm",
    "asymmetric(median, plus, minus)": "split_normal",
    "counts(N)": "poisson",
    "proportion(k, n)": "binomial",
    "disk(radius)": "disc uniform_disk",
    "ring(radius)": "uniform_ring",
    "readings([...])": "type_a",
}
_BY_OTHER_NAME = {other: ours for ours, others in _OURS.items() for other in others.split()}


def our_name_for(name: str) -> str | None:
    """As a hint."""
    return (ours := _BY_OTHER_NAME.get(name.lower())) and f"write {ours}"
