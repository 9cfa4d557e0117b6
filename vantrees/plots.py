"""What all figures share: one style, no global state, and an atomic save."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vantrees import storage
from vantrees.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".pdf", ".svg")
# Journals reject Type 3 fonts, and the default style keeps a user's usetex away from names.
_OWN = {"axes.spines.top": False, "axes.spines.right": False, "pdf.fonttype": 42}


def check_path(path: storage.FilePath | None) -> None:
    """Refuse a path before the work is done."""
    if path is None:
        return
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"cannot draw {path}: end its name with one of {', '.join(FORMATS)}.")
    storage.check_writable(path)


@contextmanager
def figure(
    path: storage.FilePath | None, width: float = 6.0, height: float = 4.0
) -> Iterator["Figure"]:
    """A figure of this size in inches. It is saved when the block ends, if there is a path."""
    from matplotlib.figure import Figure

    check_path(path)
    with _style():
        drawn = Figure((width, height), layout="constrained")
        # Pyplot would show it a second time, and without pyplot Jupyter shows only its repr.
        vars(drawn)["_repr_png_"] = partial(_png, drawn)
        yield drawn
        if path is None:
            drawn.draw_without_rendering()  # ticks take the style in which they are first drawn
        else:
            with storage.replacing(path) as draft:
                drawn.savefig(draft, dpi=200)


def _style() -> AbstractContextManager[None]:
    import matplotlib.style

    return matplotlib.style.context(["default", "tableau-colorblind10", _OWN])


def _png(drawn: "Figure") -> bytes:
    with _style():
        drawn.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()


def plain(text: str) -> str:
    """A user's text, which Matplotlib then neither typesets nor leaves out of a legend."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
