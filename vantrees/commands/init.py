"""vantrees init"""

from inspect import cleandoc
from pathlib import Path
from typing import Any

import click

from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import as_flags
from vantrees.commands import output, study_flags
from vantrees.commands.declaring import command, given, option
from vantrees.commands.kinds import NAME, NAMES, Choice
from vantrees.models import MODELS, named
from vantrees.tables.formats import is_table

TEMPLATES = Path(__file__).with_name("templates")
KNOWN = sorted(["custom", *MODELS])
LINEAR = "linear-regression"
OUTCOME_KEYS = {
    LINEAR: ("response",),
    "logistic-regression": ("response", "event_values"),
    "poisson-regression": ("response", "follow_up"),
    "proportional-hazards": ("time", "event", "event_values", "follow_up"),
}
OUTCOME_FLAGS = {key for keys in OUTCOME_KEYS.values() for key in keys}


class _Model(Choice):
    """A table is easily given in the model's place."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if is_table(Path(value)):
            raise InputError(f"{value} is a table, not a model. Give it as --data.")
        return super().convert(value, param, ctx)


@command("Print a commented problem file to start from.")
@click.argument("model", required=False, type=_Model(*KNOWN), metavar="[MODEL]")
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
@study_flags.option("weight")
@option("--response", NAME, "The outcome's column. It sets sigma and the box, or is fitted.")
@option("--time", NAME, "For proportional-hazards, the time until the event or censoring.")
@option("--event", NAME, "For proportional-hazards, the column that says which it was.")
@option("--event-values", NAMES, "The cells that mean an event.  [default: 1, true or yes]")
@option("--follow-up", NAME, "How long a record is watched: a number, or a column.")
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
    model = model or (LINEAR if data else "custom")
    if data:
        text, notes = _from_table(model, data, columns)
    elif flags := given(*columns):
        raise InputError(f"{flags[0]} names columns of a table. Give the table as --data.")
    else:
        text = _template(model)
    if as_json:
        output.print_json({"model": model, "toml": text})
    else:
        click.echo(text.encode(errors="replace"), nl=False)  # TOML is UTF-8 in every locale
    if data:
        output.print_notes([*notes, "Check the covariates, and each line marked GUESS."])


init.help = str(init.help).replace("{models}", "\n      ".join(MODELS))


def _template(model: str) -> str:
    """A file spares loading the model."""
    if (path := TEMPLATES / f"{model}.toml").exists():
        return path.read_text(encoding="utf-8")
    if (text := named(model).template) is None:
        raise InputError(f"{model} has no template. `vantrees init` shows the parts of a file.")
    return cleandoc(text) + "\n"


def _from_table(model: str, data: Path, columns: dict[str, Any]) -> tuple[str, list[str]]:
    """The file, and notes on it."""
    if model not in OUTCOME_KEYS:
        raise InputError(f"--data is for {', '.join(OUTCOME_KEYS)}, and not for {model}.")
    from vantrees.models.assumed import drafts
    from vantrees.tables.starter import problem_file
    from vantrees.tables.survey import survey

    flags = {key: study_flags.flag(key) for key in [*columns, "data"]}
    # Only a range of coefficients takes people with several rows.
    has_box = model == LINEAR or (model == "logistic-regression" and columns["subject"])
    own = OUTCOME_KEYS[LINEAR if has_box else model]
    keys = {key: columns.pop(key) for key in OUTCOME_FLAGS}
    for key, value in (keys | ({} if has_box else {"subject": columns["subject"]})).items():
        if value is not None and key not in own:
            where = f"{model} and --subject" if key in OUTCOME_KEYS[model] else model
            raise InputError(f"{flags[key]} does not go with {where}. Leave it out.")
    columns["categorical"] = columns["categorical"] or ()
    with as_flags(flags, implied=["model"]):
        if not has_box:
            return drafts.draft(
                model, data, columns, {k: keys[k] for k in own if keys[k] is not None}
            )
        with inside(data):
            found = survey(data, response=keys["response"], **columns)
    return problem_file(model, data, found, has_covariates=columns["covariates"] is not None), []
