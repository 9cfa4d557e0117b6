"""The options that train and compare share."""

from collections.abc import Callable
from pathlib import Path

import click

from vantrees.commands import options, output

METHODS = (
    "gd, ema, sofim, sofim-momentum, sofim-lagged, adam, yogi, fedavg, scaffold, fedfc or fednew"
)
OPTIONS = (
    click.option(
        "--epsilon",
        type=float,
        required=True,
        metavar="NUMBER",
        help="Each client's privacy budget, for the whole run.",
    ),
    click.option(
        "--delta", default=1e-5, show_default=True, metavar="NUMBER", help="The budget's delta."
    ),
    click.option("--rounds", default=70, show_default=True, metavar="N", help="How many rounds."),
    click.option(
        "--clip",
        default=10.0,
        show_default=True,
        metavar="NUMBER",
        help="The largest norm of one record's gradient.",
    ),
    click.option("--clients", default=20, show_default=True, metavar="N", help="How many clients."),
    click.option(
        "--dirichlet",
        type=float,
        metavar="NUMBER",
        help="Split each class by a Dirichlet law of this concentration.  [default: an IID split]",
    ),
    click.option(
        "--start",
        type=click.Choice(["zero", "random"], case_sensitive=False),
        help="The weights before the first round.  [default: zero]",
    ),
    options.seed,
    options.device,
    click.option(
        "--plot", type=Path, metavar="PATH", help="Save the learning curves: .png, .pdf or .svg."
    ),
    output.json_option,
    output.latex_option,
)


def takes_conditions(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


def check_outputs(plot: Path | None, as_json: bool, latex: bool) -> None:
    from vantrees import plots

    output.check_forms(as_json, latex)
    if plot:
        plots.check_path(plot)
