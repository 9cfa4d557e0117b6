"""vantrees init"""

from inspect import cleandoc
from pathlib import Path
from typing import Any

import click

from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import as_flags
from vantrees.commands import output, study_flags
from vantrees.commands.declaring import command, given, option
from vantrees.commands.kinds import NAME, Choice
from vantrees.models import MODELS, named
from vantrees.tables.formats import is_table

TEMPLATES = Path(__file__).with_name("templates")
NAMES = sorted(["custom", *MODELS])
TABLE_MODELS = ("linear-regression", "logistic-regression")


class _Model(Choice):
    """A table is easily given in the model's place."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if is_table(Path(value)):
            raise InputError(f"{value} is a table, not a model. Give it as --data.")
        return super().convert(value, param, ctx)


@command("Print a commented problem file to start from.")
@click.argument("model", required=False, type=_Model(*NAMES), metavar="[MODEL]")
@study_flags.option(
    "data", "Start from this site table. The model is then linear-regression by default."
)
@study_flags.option(
    "site", "The column that names the sites.  [default: one called site, hospital, ...]"
)
@study_flags.option("covariates", "The columns that the model uses.  [default: all that could be]")
@study_flags.option("categorical")
@study_flags.option("subject")
@study_flags.option("sheet")
@study_flags.option("missing_codes")
@study_flags.option("real_values")
@option("--response", NAME, "The outcome's column. It sets sigma and the box.")
@output.json_option
def init(model: str | None, data: Path | None, as_json: bool, **columns: Any) -> None:
    """Print a commented problem file that runs.

    MODEL is custom by default, where each client states its own information. The others are:

    \b
      {models}

    \b
    Examples:
      vantrees init > demo.toml
      vantrees init gaussian-mean > demo.toml
      vantrees init --data your-table.csv --response pressure > demo.toml
    """
    model = model or (TABLE_MODELS[0] if data else "custom")
    if data:
        text = _from_table(model, data, columns)
    elif flags := given(*columns):
        raise InputError(f"{flags[0]} names columns of a table. Give the table as --data.")
    else:
        text = _template(model)
    if as_json:
        output.print_json({"model": model, "toml": text})
    else:
        click.echo(text.encode(errors="replace"), nl=False)  # TOML is UTF-8 in every locale
    if data:
        output.print_notes(["Check the covariates, and each line marked GUESS."])


init.help = str(init.help).replace("{models}", "\n      ".join(MODELS))


def _template(model: str) -> str:
    """A file spares loading the model."""
    if (path := TEMPLATES / f"{model}.toml").exists():
        return path.read_text(encoding="utf-8")
    if (text := named(model).template) is None:
        raise InputError(f"{model} has no template. `vantrees init` shows the parts of a file.")
    return cleandoc(text) + "\n"


def _from_table(model: str, data: Path, columns: dict[str, Any]) -> str:
    if model not in TABLE_MODELS:
        raise InputError(f"--data is for {' and '.join(TABLE_MODELS)}, not {model}.")
    from vantrees.tables.starter import problem_file
    from vantrees.tables.survey import survey

    with as_flags({key: study_flags.flag(key) for key in columns}), inside(data):
        found = survey(data, categorical=columns.pop("categorical") or (), **columns)
    return problem_file(model, data, found, has_covariates=columns["covariates"] is not None)
