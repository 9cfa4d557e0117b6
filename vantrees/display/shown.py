"""How a result shows itself, without knowing its report.

A subject's `report.py` registers its results with the functions here, and the subject's
`__init__` imports that file.
"""

from functools import singledispatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vantrees.base import storage
from vantrees.base.errors import InputError
from vantrees.display.figures import Figure
from vantrees.display.latex import as_latex
from vantrees.display.report import Report
from vantrees.display.text import as_text

if TYPE_CHECKING:
    import matplotlib.figure

    Drawing = matplotlib.figure.Figure
else:
    Drawing = Any

FORMATS = (".png", ".pdf", ".svg")


@singledispatch
def report_of(result: object, **options: Any) -> Report:
    raise TypeError(f"{type(result).__name__} has no report.")


@singledispatch
def figure_of(result: object, **options: Any) -> Figure:
    raise TypeError(f"{type(result).__name__} has no figure.")


class Shown:
    """A result that prints as text, renders in Jupyter and converts to LaTeX."""

    def __str__(self) -> str:
        return as_text(report_of(self))

    def latex(self) -> str:
        """The report as a LaTeX fragment that needs no package."""
        return as_latex(report_of(self))

    def _repr_html_(self, **options: Any) -> str:
        from vantrees.display.html import as_html

        return as_html(report_of(self, **options))


def plot(result: object, path: storage.FilePath | None, **options: Any) -> Drawing:
    from vantrees.display import drawing

    if path is not None:
        check_plot_path(path)
    return drawing.draw(figure_of(result, **options), path)


def check_plot_path(path: storage.FilePath) -> None:
    """Refuse a path before the work is done."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"cannot draw {path}: end its name with one of {', '.join(FORMATS)}.")
    storage.check_writable(path)
