"""Random nodes, and the known faults of the peers."""

import importlib
import pkgutil


def load_generators() -> None:
    """Fills `GENERATORS` from every module here."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
