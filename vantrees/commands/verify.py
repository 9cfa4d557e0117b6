"""vantrees verify"""

from pathlib import Path

import click

import vantrees as vt
from vantrees.commands import output
from vantrees.commands.declaring import command, option


@command("Recheck a saved proof, without a solver.")
@click.argument("path", type=Path)
@click.argument("study", required=False, type=Path)
@option("--exact", None, "Check in Arb's arithmetic alone, which is slower.")
@output.forms
def verify(path: Path, study: Path | None, exact: bool, as_json: bool, latex: bool) -> None:
    """Recheck a certificate in ball arithmetic. Exits with 1 if its claim does not hold.

    With a problem file as STUDY, it also exits with 1 unless the proof is about that study.

    \b
    Examples:
      vantrees init > demo.toml
      vantrees bound demo.toml --certificate proof.json
      vantrees verify proof.json
      vantrees verify proof.json demo.toml
    """
    result = vt.verify(path, study, exact=exact)
    output.show(result, as_json, latex)
    if not result:
        raise SystemExit(1)
