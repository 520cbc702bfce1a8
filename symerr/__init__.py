"""Symbolic and numeric propagation of uncertainty. The public names are listed in __init__.pyi."""

import lazy_loader

# Every program needs the core, and these put their inputs in the language. The rest loads on first use.
import symerr.inputs.constructors
import symerr.inputs.distributions  # noqa: F401
from symerr.algebra.other_names import our_name_for

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError("; ".join(filter(None, [f"symerr has no {name}", our_name_for(name)])))
    globals()[name] = _load(name)
    return globals()[name]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext symerr` adds the `%%symerr` cell."""
    from symerr.notebook import register

    register(shell)
