"""FILE, or --model with flags in its place. Each flag is a key of the problem file."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands.lists import NAMES, NUMBERS, OVERRIDES, Listed
from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.rules import Study

# The table that each flag goes to, its type (None for a switch), and its help.
FLAGS: dict[str, tuple[str, Any, str]] = {
    "model": ("model", str, "A named model, in place of FILE. The flags below describe it."),
    "dim": ("model", float, "The number of parameters."),
    "sigma": ("model", float, "The standard deviation of the noise."),
    "covariance": ("model", Path, "A .csv or .npy file with the design's second moments."),
    "subspace": ("model", Path, "A .csv or .npy file with rows that span the target's subspace."),
    "data": ("model", Path, "A site table: .csv, .tsv or .xlsx, with a row for each record."),
    "covariates": ("model", NAMES, "The table's columns that the model uses."),
    "site": ("model", str, "The column that names the sites.  [default: one site]"),
    "intercept": ("model", str, "common, site or none.  [default: common]"),
    "categorical": ("model", NAMES, "Numeric columns to treat as categories."),
    "missing": ("model", str, "drop or complete: what becomes of rows with a missing cell."),
    "subject": ("model", str, "The column that names people with several rows."),
    "correlation": ("model", float, "The correlation of the noise in one person's rows."),
    "categories": ("model", float, "The number of categories."),
    "local": ("model", None, "The asymptotic value at the uniform law."),
    "smoothness": ("model", float, "The Sobolev smoothness alpha."),
    "radius": ("model", float, "The radius of the Sobolev class."),
    "density_bound": ("model", float, "A bound on the design's density.  [default: 1]"),
    "design": ("model", str, "independent or common measurement points."),
    "points": ("model", float, "Measurements per curve."),
    "curves": ("model", str, "smooth or rough."),
    "curve_radius": ("model", float, "How far a curve strays from the mean."),
    "log_density": ("model", str, "The log-density of one observation, as a formula."),
    "variable": ("model", str, "The observation's name in that formula."),
    "support": ("model", str, "Where the observation lies."),
    "quadrature": ("model", None, "Average the information over the prior. Not certified."),
    "parameters": ("", str, "The parameters' names, separated by commas."),
    "n": ("clients", float, "Observations per client."),
    "count": ("clients", float, "The number of clients.  [default: 1]"),
    "rho": ("privacy", float, "Zero-concentrated DP."),
    "epsilon": ("privacy", float, "Pure DP, or approximate DP with --delta."),
    "delta": ("privacy", float, "The delta of approximate DP."),
    "mu": ("privacy", float, "Gaussian DP."),
    "kappa": ("privacy", float, "Your own contraction constant."),
    "public": ("privacy", None, "No privacy."),
    "adjacency": ("privacy", str, "replace or add-remove.  [default: replace]"),
    "unit": ("privacy", str, "record or client.  [default: record]"),
    "override": ("clients", OVERRIDES, "One site's own keys, as north:rho=0.01,n=500. Repeatable."),
    "box": ("prior", NUMBERS, "Half-widths of the parameters' range: 10, or age=1,dose=20."),
    "centre": ("prior", NUMBERS, "The centre of that range, in the same form.  [default: 0]"),
    "ball": ("prior", float, "The radius of the parameters' range."),
    "information": ("prior", float, "The prior's information; 0 for an unbounded range."),
    "target": ("loss", NAMES, "The parameters whose error counts. It may go with a FILE."),
    "contrast": ("loss", NUMBERS, "Or one combination of them, as dose=1,age=-10."),
}
METAVARS = {float: "NUMBER", str: "NAME", Path: "PATH"}


def takes_study(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command its `study`, and the `file` that it came from, if any."""

    @wraps(command)
    def with_study(file: Path | None, **options: Any) -> None:
        flags = {key: options.pop(key) for key in FLAGS}
        given = {key: value for key, value in flags.items() if value is not None}
        study, inputs = _study(file, given)
        _protect(inputs, [value for value in options.values() if isinstance(value, Path)])
        command(study=study, file=file, **options)

    decorated: Callable[..., None] = with_study
    # Click lists the option that was added last first, and these belong below the command's own.
    own = vars(decorated).pop("__click_params__", [])
    for key in reversed(FLAGS):
        decorated = option(key)(decorated)
    vars(decorated)["__click_params__"] += own
    return click.argument("file", required=False, type=Path)(decorated)


def option(key: str, text: str | None = None) -> Callable[..., Any]:
    """The flag for a key of FLAGS. Its value is None unless it is given."""
    _, kind, usual_text = FLAGS[key]
    details: dict[str, Any] = {"is_flag": True, "default": None}
    if isinstance(kind, Listed):
        details = {"multiple": True, "callback": kind, "metavar": kind.metavar}
    elif kind:
        details = {"type": kind, "metavar": METAVARS[kind]}
    return click.option(_flag(key), help=text or usual_text, **details)


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _study(file: Path | None, flags: dict[str, Any]) -> tuple["Study", list[Path]]:
    if file and (others := [key for key in flags if FLAGS[key][0] != "loss"]):
        raise InputError(f"{_flag(others[0])} cannot go with a FILE. Set it in the file.")
    if not file and "model" not in flags:
        raise InputError(
            "give a problem FILE, or --model with flags. `vantrees init` starts a file."
        )
    if "override" in flags and "data" not in flags:
        raise InputError("--override is for the sites of a table. Give the table as --data.")
    if "site" in flags and (sizes := [key for key in ("n", "count") if key in flags]):
        raise InputError(
            f"{_flag(sizes[0])} cannot go with --site, where each site has its own. Write "
            f"--override SITE:{sizes[0]}=NUMBER."
        )
    from vantrees import files

    tables: dict[str, Any] = {}
    if "parameters" in flags:
        tables["parameters"] = flags.pop("parameters").split(",")
    overrides = flags.pop("override", [])
    for key, value in flags.items():
        tables.setdefault(FLAGS[key][0], {})["name" if key == "model" else key] = value
    if file:
        return files.read(file, tables)
    # A table brings its own clients.
    clients = [] if "data" in flags and "clients" not in tables else [tables.get("clients", {})]
    return files.read(tables, {"clients": clients + overrides})


def _protect(inputs: list[Path], outputs: list[Path]) -> None:
    """No option may write over a table or a matrix that the study reads."""
    from vantrees import storage

    for path in outputs:
        if path.resolve() in map(Path.resolve, inputs):
            storage.check_writable(path, source=path)
