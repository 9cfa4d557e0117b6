"""Results go to stdout; notes and progress go to stderr."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def print_json(content: Mapping[str, Any]) -> None:
    click.echo(json.dumps(content, allow_nan=False, indent=2))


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
