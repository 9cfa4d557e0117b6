"""FILE, or --model with flags in its place. Each flag is a key of the problem file."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.rules import Study

# The table that each flag goes to, its type (None for a switch), and its help.
FLAGS: dict[str, tuple[str, Any, str]] = {
    "model": ("model", str, "A named model, in place of FILE. The flags below describe it."),
    "dim": ("model", float, "The number of parameters."),
    "sigma": ("model", float, "The standard deviation of the noise."),
    "covariance": ("model", Path, "A .csv or .npy file with the design's second moments."),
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
    "box": ("prior", float, "The half-width of every parameter's range."),
    "centre": ("prior", float, "The centre of that range.  [default: 0]"),
    "ball": ("prior", float, "The radius of the parameters' range."),
    "information": ("prior", float, "The prior's information; 0 for an unbounded range."),
}
METAVARS = {float: "NUMBER", str: "NAME", Path: "PATH"}


def takes_study(command: Callable[..., None]) -> Callable[..., None]:
    """Give the command its `study`, and the `file` that it came from, if any."""

    @wraps(command)
    def with_study(file: Path | None, **options: Any) -> None:
        flags = {key: options.pop(key) for key in FLAGS}
        given = {key: value for key, value in flags.items() if value is not None}
        command(study=_study(file, given), file=file, **options)

    decorated: Callable[..., None] = with_study
    # Click lists the option that was added last first, and these belong below the command's own.
    own = vars(decorated).pop("__click_params__", [])
    for key, (_, kind, text) in reversed(FLAGS.items()):
        details: Any = {"type": kind, "metavar": METAVARS[kind]} if kind else {"is_flag": True}
        decorated = click.option(_flag(key), default=None, help=text, **details)(decorated)
    vars(decorated)["__click_params__"] += own
    return click.argument("file", required=False, type=Path)(decorated)


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _study(file: Path | None, flags: dict[str, Any]) -> "Study":
    if file and flags:
        raise InputError(f"{_flag(next(iter(flags)))} cannot go with a FILE. Set it in the file.")
    if not file and "model" not in flags:
        raise InputError(
            "give a problem FILE, or --model with flags. `vantrees init` starts a file."
        )
    from vantrees.files import load

    if file:
        return load(file)
    tables: dict[str, Any] = {}
    if "parameters" in flags:
        tables["parameters"] = flags.pop("parameters").split(",")
    for key, value in flags.items():
        tables.setdefault(FLAGS[key][0], {})["name" if key == "model" else key] = value
    return load(tables | {"clients": [tables.get("clients", {})]})
