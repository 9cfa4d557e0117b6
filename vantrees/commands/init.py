"""vantrees init"""

from pathlib import Path
from typing import Any

import click

from vantrees.commands import output
from vantrees.commands.study import option
from vantrees.errors import InputError, inside

TEMPLATES = {path.stem: path for path in sorted(Path(__file__).parent.glob("templates/*.toml"))}
TABLE_MODELS = ("linear-regression", "logistic-regression")


@click.command(short_help="Print a commented problem file to start from.")
@click.argument("model", required=False, type=click.Choice(list(TEMPLATES), case_sensitive=False))
@option("data", "Start from this site table. The model is then linear-regression by default.")
@option("site", "The column that names the sites.  [default: one called site, hospital, ...]")
@option("covariates", "The columns that the model uses.  [default: all that could be]")
@option("categorical")
@option("subject")
@click.option("--response", metavar="NAME", help="The outcome's column. It sets sigma and the box.")
@output.json_option
def init(model: str | None, data: Path | None, as_json: bool, **columns: Any) -> None:
    """Print a commented problem file that runs. Without a model, clients state their information.

    \b
    Examples:
      vantrees init gaussian-mean > study.toml
      vantrees init --data examples/sites.csv --response pressure > study.toml
    """
    model = model or (TABLE_MODELS[0] if data else "custom")
    if data:
        text = _from_table(model, data, columns)
    elif given := [key for key, value in columns.items() if value is not None]:
        raise InputError(f"--{given[0]} names columns of a table. Give the table as --data.")
    else:
        text = TEMPLATES[model].read_text(encoding="utf-8")
    if as_json:
        output.print_json({"model": model, "toml": text})
    else:
        click.echo(text.encode(errors="replace"), nl=False)  # TOML is UTF-8 in every locale
    if data:
        output.print_notes(["Check the covariates, and each line marked GUESS."])


def _from_table(model: str, data: Path, columns: dict[str, Any]) -> str:
    if model not in TABLE_MODELS:
        raise InputError(f"--data is for {' and '.join(TABLE_MODELS)}, not {model}.")
    from vantrees.files.starter import problem_file
    from vantrees.tables.survey import survey

    with inside(data):
        found = survey(data, categorical=columns.pop("categorical") or (), **columns)
    return problem_file(model, data, found, has_covariates=columns["covariates"] is not None)
