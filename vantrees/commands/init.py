"""vantrees init"""

from pathlib import Path

import click

from vantrees.commands import output

TEMPLATES = {path.stem: path for path in sorted(Path(__file__).parent.glob("templates/*.toml"))}


@click.command(short_help="Print a commented problem file to start from.")
@click.argument("model", default="custom", type=click.Choice(list(TEMPLATES), case_sensitive=False))
@output.json_option
def init(model: str, as_json: bool) -> None:
    """Print a commented problem file that runs. Without a model, clients state their information.

    \b
    Example:
      vantrees init gaussian-mean > study.toml
    """
    text = TEMPLATES[model].read_text(encoding="utf-8")
    if as_json:
        output.print_json({"model": model, "toml": text})
    else:
        click.echo(text, nl=False)
