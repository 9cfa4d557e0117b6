"""A report as data. Every string in it stays text in each medium."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vantrees.display.figures import Figure

NO_BREAK = "\N{NO-BREAK SPACE}"


class Typeset(str):
    """A line with formulas in it, which no-break spaces hold together when it is wrapped.

    `latex` is the same line, with its words already escaped.
    """

    latex: str

    def __new__(cls, text: str, latex: str) -> "Typeset":
        line = super().__new__(cls, text)
        line.latex = latex
        return line


class Table(NamedTuple):
    """`align` has an l or an r for each column."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str


class Section(NamedTuple):
    title: str
    body: Table | Figure | Sequence[str]


class Report(NamedTuple):
    """The command line sends the `notes` to stderr."""

    lead: Sequence[str]
    sections: Sequence[Section] = ()
    notes: Sequence[str] = ()

    def written(self) -> Iterator[tuple[str, Table | Sequence[str]]]:
        """The sections that have words."""
        for title, body in *self.sections, Section("Notes", self.notes):
            if body and not isinstance(body, Figure):
                yield title, body
