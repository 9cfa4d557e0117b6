"""A report as terminal text, LaTeX or HTML. Every string in it stays text in each."""

import html
import io
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from vantrees.reports import escapes

WIDTH = 96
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
    body: Table | Sequence[str]


class Report(NamedTuple):
    """Sections that are empty are not shown."""

    lead: Sequence[str]
    sections: Sequence[Section]


def as_text(report: Report) -> str:
    blocks = ["\n".join(_wrapped(line) for line in report.lead)]
    for title, body in report.sections:
        if isinstance(body, Table):
            blocks.append(f"{title}\n{_text_table(body)}")
        elif body:
            blocks.append("\n".join([title, *(_wrapped(line, "  - ") for line in body)]))
    return "\n\n".join(blocks)


def _wrapped(line: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    typeset = isinstance(line, Typeset)
    wrapper = textwrap.TextWrapper(
        WIDTH, bullet, indent, break_on_hyphens=False, break_long_words=not typeset
    )
    return wrapper.fill(line).replace(NO_BREAK, " ") if typeset else wrapper.fill(line)


def _text_table(table: Table) -> str:
    import rich.console
    import rich.table

    grid = rich.table.Table(box=None, padding=(0, 0, 0, 2))
    for title, align in zip(table.header, table.align, strict=True):
        grid.add_column(title, justify="left" if align == "l" else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*row)
    text = io.StringIO()
    rich.console.Console(
        file=text,
        width=2 * WIDTH,
        color_system=None,
        markup=False,
        emoji=False,
        force_jupyter=False,
    ).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def escaped(line: str) -> str:
    """The line in LaTeX."""
    return line.latex if isinstance(line, Typeset) else escapes.latex(line)


def as_latex(report: Report) -> str:
    blocks = ["\n".join(map(escaped, report.lead))]
    for title, body in report.sections:
        if isinstance(body, Table):
            rows = (body.header, *body.rows)
            header, *rest = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
            begin = rf"\begin{{center}}\begin{{tabular}}{{{body.align}}}"
            lines = [begin, header, r"\hline", *rest, r"\end{tabular}\end{center}"]
        else:
            items = (rf"\item {escaped(line)}" for line in body)
            lines = [r"\begin{itemize}", *items, r"\end{itemize}"]
        if body:
            blocks.append("\n".join([rf"\noindent\textbf{{{escaped(title)}}}", *lines]))
    return "\n\n".join(blocks)


def as_html(report: Report) -> str:
    parts = [_tag("p", line) for line in report.lead]
    for title, body in report.sections:
        if isinstance(body, Table):
            rows = [("th", body.header), *(("td", row) for row in body.rows)]
            cells = ("".join(_tag(tag, cell) for cell in row) for tag, row in rows)
            content = "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"
        else:
            content = "<ul>" + "".join(_tag("li", line) for line in body) + "</ul>"
        if body:
            parts += [_tag("h4", title), content]
    # Notebooks would otherwise typeset whatever stands between two dollar signs.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"
