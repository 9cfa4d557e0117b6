"""A report as terminal text."""

import io
import textwrap

from vantrees.display.report import NO_BREAK, Report, Table, Typeset

WIDTH = 96


def as_text(report: Report) -> str:
    blocks = ["\n".join(_wrapped(line) for line in report.lead)]
    for title, body in report.written():
        if isinstance(body, Table):
            blocks.append(f"{title}\n{_text_table(body)}")
        else:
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
