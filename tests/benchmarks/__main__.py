import gc
import sys

from . import (
    engine,
    everyday,
    figures,
    fits,
    interfaces,
    laboratory,
    long_jobs,
    mathematics,
    metrology,
    reports,
    tables,
)

# The first forks, so it precedes JAX.
MODULES = interfaces, laboratory, long_jobs, engine, everyday, figures, fits, mathematics, metrology, reports, tables
SECTIONS = {section.__name__: section for module in MODULES for section in module.SECTIONS}

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
for name in sys.argv[1:] or SECTIONS:
    gc.collect()
    gc.freeze()  # so that a collection costs what the case has made, not what imports and other sections have
    SECTIONS[name]()
