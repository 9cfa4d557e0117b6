"""How results display themselves."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vantrees.reports.render import Report


class Shown(ABC):
    """A result that prints as text, renders in Jupyter and converts to LaTeX."""

    @abstractmethod
    def _report(self) -> "Report": ...

    def __str__(self) -> str:
        from vantrees.reports import render

        return render.as_text(self._report())

    def latex(self) -> str:
        """The report as a LaTeX fragment that needs no package."""
        from vantrees.reports import render

        return render.as_latex(self._report())

    def _repr_html_(self) -> str:
        from vantrees.reports import render

        return render.as_html(self._report())
