"""Results go to stdout; notes and progress go to stderr."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from vantrees.commands.declaring import option, together
from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.reports import Report

Result = TypeVar("Result")


def _one_form(context: click.Context, _: click.Parameter, is_given: bool) -> bool:
    if is_given and True in map(context.params.get, ("as_json", "latex")):
        raise InputError("--json and --latex are two forms of output; keep one.")
    return is_given


json_option = option("--json as_json", None, "Print one JSON object.", callback=_one_form)
forms = together(json_option, option("--latex", None, "Print LaTeX.", callback=_one_form))


def show(
    result: Result,
    to_json: Callable[[Result], Mapping[str, Any]],
    to_report: Callable[..., "Report"],
    as_json: bool,
    latex: bool,
    notes: Iterable[str] | None = None,
) -> None:
    """Print a result in the form asked for. If it can have `notes`, LaTeX keeps them too."""
    if as_json:
        print_json(to_json(result))
    else:
        print_report(to_report(result) if notes is None else to_report(result, notes=latex), latex)
    print_notes(notes or ())


def check_paths(options: Mapping[str, object]) -> None:
    """Refuse, before the work is done, outputs that would replace an input or each other."""
    from vantrees import storage

    taken = set()
    for path in (value for value in options.values() if isinstance(value, Path)):
        storage.check_writable(path)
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
