"""vantrees verify"""

from pathlib import Path

import click

from vantrees.commands import output
from vantrees.commands.declaring import command


@command("Recheck a saved proof, without a solver.")
@click.argument("path", type=Path)
@output.json_option
def verify(path: Path, as_json: bool) -> None:
    """Recheck a certificate in ball arithmetic. Exits with 1 if its claim does not hold.

    \b
    Examples:
      vantrees init > demo.toml
      vantrees bound demo.toml --certificate proof.json
      vantrees verify proof.json
    """
    from vantrees import certificate
    from vantrees.rounding import rounded_down
    from vantrees.schema import json_number

    result = certificate.verify(path)
    proved = rounded_down(result.lower_bound)
    if as_json:
        numbers = {key: json_number(getattr(result, key)) for key in ("lower_bound", "claimed")}
        output.print_json(vars(result) | numbers)
    elif result.verified:
        click.echo(
            f"Verified. Lower bound on the mean squared error: {proved} "
            f"({result.strength}; {result.constants} constants).\n\nAssumptions"
        )
        for line in result.assumptions:
            click.echo(click.wrap_text(line, 96, "  - ", "    "))
    else:
        click.echo(f"Rejected. The claim is {result.claimed!r}; the witness proves only {proved}.")
    if not result.verified:
        raise SystemExit(1)
