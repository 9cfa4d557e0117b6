"""Options that the commands on protection and attack share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vantrees.commands import options, output
from vantrees.commands.lists import NAMES, NUMBERS, Listed

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
CONSTANTS = {
    "c_a": "The least ratio of a change in the record to the change in its gradient.",
    "c_b": "The largest such ratio.",
    "c_0": "The attack's summed gradient mismatch after T iterations is at least c_0 T^p.",
    "c_2": "It is at most c_2 T^p.",
    "exponent": "That p, between 0 and 1.",
}


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def listed(flag: str, kind: Listed, text: str) -> Decorator:
    return click.option(flag, multiple=True, callback=kind, metavar=kind.metavar, help=text)


def plot(text: str) -> Decorator:
    return click.option("--plot", type=Path, metavar="PATH", help=f"{text}: .png, .pdf or .svg.")


def given(values: dict[str, Any]) -> dict[str, Any]:
    """What was left out takes the library's default."""
    return {key: value for key, value in values.items() if value is not None}


forms = together(output.json_option, output.latex_option)
delta = click.option("--delta", default=1e-5, show_default=True, help="The Gaussian mechanism's.")
gamma = click.option(
    "--gamma", default=0.05, show_default=True, help="The chance that an interval or formula fails."
)
constants = together(
    *(
        click.option(f"--{key.replace('_', '-')}", type=float, help=text)
        for key, text in CONSTANTS.items()
    )
)
candidates = together(
    listed("--mechanisms", NAMES, "Of privunit2, privunitg, gaussian and laplace.  [default: all]"),
    listed("--levels", NUMBERS, "The values of epsilon.  [default: 1,10,100,1000,10000]"),
    delta,
)
simulation = together(
    click.option(
        "--data", metavar="NAME_OR_PATH", help="The records, as for train.  [default: digits]"
    ),
    click.option("--trials", type=int, help="How many records to attack.  [default: 24]"),
    click.option("--iterations", type=int, help="The length of each attack.  [default: 200]"),
    options.seed,
    options.device,
)
