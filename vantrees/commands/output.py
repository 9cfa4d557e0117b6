"""Results go to stdout; notes and progress go to stderr."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.reports import Report

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
latex_option = click.option("--latex", is_flag=True, help="Print the report as LaTeX.")


def check_forms(as_json: bool, latex: bool) -> None:
    if as_json and latex:
        raise InputError("--json and --latex are two forms of output; keep one.")


def check_paths(source: Path | None, *paths: Path | None) -> None:
    """Refuse, before the work is done, outputs that would replace the input or each other."""
    from vantrees import storage

    taken = set()
    for path in filter(None, paths):
        storage.check_writable(path, source)
        if path.resolve() in taken:
            raise InputError(f"{path} is given for two outputs. Choose another path for one.")
        taken.add(path.resolve())


def print_report(report: "Report", latex: bool) -> None:
    from vantrees import reports

    click.echo(reports.as_latex(report) if latex else reports.as_text(report))


def print_json(content: Mapping[str, Any]) -> None:
    click.echo(json.dumps(_strict(content), allow_nan=False, indent=2))


def _strict(value: Any) -> Any:
    """Strict JSON has no infinity."""
    if isinstance(value, Mapping):
        return {key: _strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_strict, value))
    return "inf" if value == math.inf else value


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {note}", err=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Silent at first. Then a live line on a terminal, or a line every five seconds in a log."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + (0.5 if terminal else 5)
    status = None

    def show(line: str) -> None:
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
        yield show


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Takes the steps done and their total: a bar on a terminal, and `progress` in a log."""
    if not sys.stderr.isatty():
        with progress() as show:
            yield lambda done, total: show(f"{title}: {done:,} of {total:,}")
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def resumable(journal: Path | None, beside: Path | None) -> Iterator[Path | None]:
    """The `journal`; or else one `beside` an output, which is removed if the block succeeds."""
    path = journal or (beside and beside.with_name(f"{beside.name}.journal"))
    try:
        yield path
    except KeyboardInterrupt:
        kept = f"Finished rows are kept in {path}. Run the same command to resume."
        print_notes([kept if path else "Nothing was kept. Give --journal to be able to resume."])
        raise
    if path and not journal:
        path.unlink(missing_ok=True)
