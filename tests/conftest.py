import os

from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "Agg"

# Quick and seeded by default. SYMERR_EXAMPLES=5000 makes every property test a long, unseeded search.
examples = int(os.environ.get("SYMERR_EXAMPLES", 0))
settings.register_profile(
    "symerr",
    max_examples=examples or 60,
    derandomize=not examples,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("symerr")
