import sys

from . import engine, metrology

SECTIONS = {section.__name__: section for module in (engine, metrology) for section in module.SECTIONS}

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
for name in sys.argv[1:] or SECTIONS:
    SECTIONS[name]()
