"""FILE, or --model with flags in its place."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.base.errors import InputError
from vantrees.base.spelling import as_flags
from vantrees.commands import endings, output
from vantrees.commands.declaring import Function, together
from vantrees.commands.study_flags import FLAGS, SPELLINGS, flag, option

if TYPE_CHECKING:
    from vantrees.study.rules import Study

# The places in a problem file that a command line does not have.
IMPLIED = ("model", "privacy", "prior", "loss", "client 1", "site 'all rows'")


def takes_study(command: Function) -> Function:
    """Give the command its `study`, once the paths that it will write are known to be safe."""

    @wraps(command)
    def with_study(file: Path | None, **options: Any) -> None:
        flags = {key: value for key in FLAGS if (value := options.pop(key)) is not None}
        advice = "List identical clients once, with a count."
        with endings.on_memory_error(advice), _seldom_collecting():
            study = _from_file(file, flags) if file else _from_flags(flags)
            output.check_paths(options)
            command(study=study, **options)

    return together(
        click.argument("file", required=False, type=Path),
        *(option(key, heading=FLAGS[key].heading) for key in FLAGS),
    )(with_study)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """A study may have a million objects that stay, and each collection would walk through them."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _from_file(file: Path, flags: dict[str, Any]) -> "Study":
    if others := [key for key in flags if FLAGS[key].table != "loss"]:
        raise InputError(f"{flag(others[0])} cannot go with a FILE. Set it in the file.")
    from vantrees.models.loading import read

    return read(file, {"loss": flags} if flags else {})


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
    if "site" in flags and (sizes := [key for key in ("n", "count") if key in flags]):
        raise InputError(
            f"{flag(sizes[0])} cannot go with --site, where each site has its own. Write "
            f"--override SITE:{sizes[0]}=N."
        )
    from vantrees.models.loading import read

    tables: dict[str, Any] = {}
    for key, value in flags.items():
        if key == "parameters":
            tables[key] = value
        elif key != "override":
            tables.setdefault(FLAGS[key].table, {})["name" if key == "model" else key] = value
    # A table brings its own clients.
    clients = [] if "data" in flags and "clients" not in tables else [tables.get("clients", {})]
    with as_flags(SPELLINGS | {"name": "--model"}, IMPLIED):
        return read(tables, {"clients": clients + flags.get("override", [])})
