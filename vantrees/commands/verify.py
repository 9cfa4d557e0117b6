"""vantrees verify"""

from pathlib import Path

import click

from vantrees.commands import output
from vantrees.commands.declaring import command


@command("Recheck a saved proof, without a solver.")
@click.argument("path", type=Path)
@output.forms
def verify(path: Path, as_json: bool, latex: bool) -> None:
    """Recheck a certificate in ball arithmetic. Exits with 1 if its claim does not hold.

    \b
    Examples:
      vantrees init > demo.toml
      vantrees bound demo.toml --certificate proof.json
      vantrees verify proof.json
    """
    from vantrees import certificate
    from vantrees.reports.verification import of_verification, verification_json

    result = certificate.verify(path)
    output.show(result, verification_json, of_verification, as_json, latex)
    if not result:
        raise SystemExit(1)
