"""What all figures share: one style, no global state, and an atomic save."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vantrees import storage
from vantrees.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".pdf", ".svg")


def check_path(path: storage.FilePath, source: storage.FilePath | None = None) -> None:
    """Refuse a path before the work is done."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"cannot draw {path}: end its name with one of {', '.join(FORMATS)}.")
    storage.check_writable(path, source)


@contextmanager
def figure(path: storage.FilePath, width: float = 6.0, height: float = 4.0) -> Iterator["Figure"]:
    """A figure of this size in inches, saved when the block ends."""
    import matplotlib.style
    from matplotlib.figure import Figure

    check_path(path)
    # Journals reject Type 3 fonts, and the default style keeps a user's usetex away from names.
    own = {"axes.spines.top": False, "axes.spines.right": False, "pdf.fonttype": 42}
    with matplotlib.style.context(["default", "tableau-colorblind10", own]):
        drawn = Figure((width, height), layout="constrained")
        yield drawn
        with storage.replacing(path) as draft:
            drawn.savefig(draft, dpi=200)


def plain(text: str) -> str:
    """A user's text, which Matplotlib then neither typesets nor leaves out of a legend."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
