"""Results go to stdout; notes and progress go to stderr."""

import sys
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.base.errors import InputError
from vantrees.commands.declaring import option, together

if TYPE_CHECKING:
    from vantrees.display.report import Report


def _one_form(context: click.Context, _: click.Parameter, is_given: bool) -> bool:
    if is_given and True in map(context.params.get, ("as_json", "latex")):
        raise InputError("--json and --latex are two forms of output; keep one.")
    return is_given


json_option = option("--json as_json", None, "Print one JSON object.", callback=_one_form)
forms = together(json_option, option("--latex", None, "Print LaTeX.", callback=_one_form))


def show(
    result: object, as_json: bool, latex: bool, said: Container[str] = (), **options: Any
) -> None:
    """Print a result in the form asked for. The `options` are those of its report.

    Notes that were `said` before the work began do not go to stderr again.
    """
    from vantrees.display.json import json_of
    from vantrees.display.shown import report_of

    if as_json:
        print_tables(content := json_of(result))
        print_notes(content.get("notes", ()), said)
    else:
        print_report(report_of(result, **options), latex, said)


def check_paths(options: Mapping[str, object]) -> None:
    """Refuse, before the work is done, outputs that would replace an input or each other."""
    from vantrees.base import storage

    taken = set()
    for path in (value for value in options.values() if isinstance(value, Path)):
        storage.check_writable(path)
        if path.resolve() in taken:
            raise InputError(f"{path} is given for two outputs. Choose another path for one.")
        taken.add(path.resolve())


def print_report(report: "Report", latex: bool, said: Container[str] = ()) -> None:
    """Notes go to stderr. LaTeX, which is read elsewhere, keeps them too."""
    from vantrees.display.latex import as_latex
    from vantrees.display.text import as_text

    click.echo(as_latex(report) if latex else as_text(report._replace(notes=())))
    print_notes(report.notes, said)


def print_json(content: object) -> None:
    from vantrees.display.json import json_of

    print_tables(json_of(content))


def print_tables(content: object) -> None:
    """What `json_of` gave."""
    from vantrees.display.json import as_json

    click.echo(as_json(content))


def print_notes(notes: Iterable[str], said: Container[str] = ()) -> None:
    for note in notes:
        if note not in said:
            click.echo(f"Note: {note}", err=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Silent at first. Then a live line on a terminal, or a line every five seconds in a log."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + (0.5 if terminal else 5)
    status = None

    def tell(line: str) -> None:
        nonlocal due, status
        if time.monotonic() < due:
            return
        due = time.monotonic() + (0.1 if terminal else 5)
        if not terminal:
            click.echo(line, err=True)
            return
        from rich.console import Console
        from rich.text import Text

        status = status or stack.enter_context(Console(stderr=True).status(""))
        status.update(Text(line))

    with ExitStack() as stack:
        yield tell


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Takes the steps done and their total: a bar on a terminal, and `progress` in a log."""
    if not sys.stderr.isatty():
        with progress() as tell:
            yield lambda done, total: tell(f"{title}: {done:,} of {total:,}")
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
