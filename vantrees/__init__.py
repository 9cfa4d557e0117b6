"""Proved lower bounds on the error of differentially private federated protocols."""

import lazy_loader

# The stub beside this file lists the names. They load on first use, so --help waits for no NumPy.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
# Listing training's names would break `import *` and `help` wherever PyTorch is absent.
__all__ = sorted({*_names} - {"Comparison", "Training", "compare", "train", "__version__"})


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
