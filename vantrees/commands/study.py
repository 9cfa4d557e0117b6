"""FILE with flags that override it, or --model with flags in its place."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.base.errors import InputError
from vantrees.base.spelling import as_flags, as_keys
from vantrees.commands import endings, output
from vantrees.commands.declaring import Decorator, Function, together
from vantrees.commands.study_flags import FLAGS, SPELLINGS, WITH_A_FILE, flag, option

if TYPE_CHECKING:
    from vantrees.study.rules import Study

# The places in a problem file that a command line does not have.
IMPLIED = ("model", "privacy", "prior", "loss", "client 1", "site 'all rows'")


def takes_study(command: Function) -> Function:
    """Give the command its `study`, once the paths that it will write are known to be safe."""

    @wraps(command)
    def with_study(file: Path | None, **options: Any) -> None:
        flags = taken(options)
        advice = "List identical clients once, with a count."
        with endings.on_memory_error(advice), _seldom_collecting():
            study = from_file(file, flags) if file else _from_flags(flags)
            output.check_paths(options)
            command(study=study, **options)

    return together(
        click.argument("file", required=False, type=Path),
        flag_options(FLAGS),
    )(with_study)


def flag_options(keys: Iterable[str]) -> Decorator:
    return together(*(option(key, heading=FLAGS[key].heading) for key in keys))


def taken(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the study's flags from the `options`, and return those that were given."""
    return {key: value for key in FLAGS if (value := options.pop(key, None)) is not None}


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """A study may have a million objects that stay, and each collection would walk through them."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def from_file(file: Path, flags: dict[str, Any]) -> "Study":
    if others := [key for key in flags if key not in WITH_A_FILE]:
        raise InputError(f"{flag(others[0])} cannot go with a FILE. Set it in the file.")
    from vantrees.models.loading import read
    from vantrees.models.overriding import Overrides

    loss = {key: value for key, value in flags.items() if FLAGS[key].table == "loss"}
    every = {key: value for key, value in flags.items() if key not in (*loss, "override")}
    with as_flags({key: flag(key) for key in WITH_A_FILE}):
        overrides = Overrides(every, flags.get("override", []))
    with as_keys(every):  # these flags are checked, so any mistake in such a key is the file's
        study = read(file, {"loss": loss} if loss else {}, overrides)
    output.print_notes(overrides.notes)
    return study


def _from_flags(flags: dict[str, Any]) -> "Study":
    if "model" not in flags and "data" in flags:
        raise InputError(
            "--data needs a --model, such as linear-regression or logistic-regression."
        )
    if "model" not in flags:
        raise InputError(
            "give a problem FILE, or --model with flags. `vantrees init` starts a file."
        )
    if "override" in flags and "data" not in flags:
        raise InputError("--override is for the sites of a table. Give the table as --data.")
    from vantrees.models.loading import read
    from vantrees.models.overriding import Overrides

    tables: dict[str, Any] = {}
    for key, value in flags.items():
        if key in ("parameters", "population"):
            tables[key] = value
        elif key != "override":
            tables.setdefault(FLAGS[key].table, {})["name" if key == "model" else key] = value
    sizes = tables.pop("clients", {})
    # A table brings its own clients.
    clients = [] if "data" in flags else [sizes]
    with as_flags(SPELLINGS | {"name": "--model"}, IMPLIED):
        overrides = Overrides({} if clients else sizes, flags.get("override", []), is_file=False)
        return read(tables, {"clients": clients}, overrides)
