"""vantrees verify"""

from pathlib import Path
from typing import Any

import click

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import output
from vantrees.commands.declaring import command, option
from vantrees.commands.study import flag_options, from_file, taken
from vantrees.commands.study_flags import WITH_A_FILE, flag

SAME_FLAGS = "If flags such as --rho or --n changed the study for the proof, give the same here."


@command("Recheck a saved proof, without a solver.")
@click.argument("path", type=Path)
@click.argument("study", required=False, type=Path)
@option("--exact", None, "Check in Arb's arithmetic alone, which is slower.")
@flag_options(WITH_A_FILE)
@output.forms
def verify(
    path: Path, study: Path | None, exact: bool, as_json: bool, latex: bool, **options: Any
) -> None:
    """Recheck a certificate in ball arithmetic. Exits with 1 if its claim does not hold.

    With a problem file as STUDY, it also exits with 1 unless the proof is about that study.
    Give the flags that overrode the file when the proof was made.

    \b
    Examples:
      vantrees init > demo.toml
      vantrees bound demo.toml --certificate proof.json
      vantrees verify proof.json
      vantrees verify proof.json demo.toml
    """
    if (flags := taken(options)) and not study:
        raise InputError(f"{flag(next(iter(flags)))} changes a study. Give its file as STUDY.")
    result = vt.verify(path, study and from_file(study, flags), exact=exact)
    output.show(result, as_json, latex)
    if study and result.mismatch:
        output.print_notes([SAME_FLAGS])
    if not result:
        raise SystemExit(1)
