"""vantrees train"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands import federated, output
from vantrees.commands.data import takes_data

if TYPE_CHECKING:
    from vantrees.experiments.datasets import Dataset

SETTINGS = {
    "learning-rate": "The size of a step.  [default: from the budget and the features' length]",
    "beta": "ema, the sofims, adam, yogi: the momentum.  [default: 0.9]",
    "damping": "The sofims, fedfc, fednew: the ridge of the preconditioner.",
    "beta2": "adam, yogi: the decay of the squares.  [default: 0.99]",
    "tau": "adam, yogi: what is added to the root of the squares.",
    "local-steps": "fedavg, scaffold: a client's steps in a round.  [default: 2]",
    "feature-clip": "fedfc, fednew: the largest norm of (x, 1) in the second moments.",
    "covariance-share": "fedfc: the share of the budget for the moments.  [default: 0.1]",
    "penalty": "fednew: the penalty of ADMM.",
    "radius": "fednew: the ball that a client's right-hand side is projected on.",
}


def _takes_settings(command: Callable[..., None]) -> Callable[..., None]:
    for name, text in reversed(SETTINGS.items()):
        command = click.option(f"--{name}", type=float, metavar="NUMBER", help=text)(command)
    return command


@click.command(short_help="Train a private federated classifier, with DP-FedSOFIM or a rival.")
@takes_data
@click.option("--method", default="gd", show_default=True, metavar="NAME", help=federated.METHODS)
@federated.takes_conditions
@_takes_settings
def train(data: "Dataset", plot: Path | None, as_json: bool, latex: bool, **question: Any) -> None:
    """Train a linear head on clients that clip their gradients and add their own noise.

    The noise is seeded, so this is a simulation. A setting that is left out follows from public
    quantities, and the report lists it.

    \b
    Examples:
      vantrees train --data digits --method sofim --epsilon 10 --plot curve.pdf
      vantrees train --method fedavg --local-steps 4 --epsilon 5 --clip 1 --dirichlet 0.5
    """
    federated.check_outputs(plot, as_json, latex)
    from vantrees.experiments import training
    from vantrees.reports.training import of_training, training_json

    said = []

    def warn(line: str) -> None:
        said.append(line)
        click.echo(f"Warning: {line}", err=True)

    with output.progress_bar("Training") as bar:
        result = training.train(data, progress=bar, warn=warn, **question)
    if plot:
        result.plot(plot)
    if as_json:
        output.print_json(training_json(result))
    else:
        output.print_report(of_training(result, notes=latex), latex)
    output.print_notes(note for note in result.notes if note not in said)
