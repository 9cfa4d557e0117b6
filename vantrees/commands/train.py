"""vantrees train"""

from pathlib import Path
from typing import Any

import click

import vantrees as vt
from vantrees.commands import federated, output
from vantrees.commands.data import takes_data
from vantrees.commands.declaring import command, option, together
from vantrees.commands.kinds import NAME, NUMBER, WHOLE

SETTINGS = {
    "--learning-rate": "The size of a step.  [default: from the budget and the features' length]",
    "--beta": "ema, the sofims, adam, yogi: the momentum.  [default: 0.9]",
    "--damping": "The sofims, fedfc, fednew: the ridge of the preconditioner.",
    "--beta2": "adam, yogi: the decay of the squares.  [default: 0.99]",
    "--adaptivity": "adam, yogi: tau, which is added to the root of the squares.",
    "--local-steps": "fedavg, scaffold: a client's steps in a round.  [default: 2]",
    "--feature-clip": "fedfc, fednew: the largest norm of (x, 1) in the second moments.",
    "--covariance-share": "fedfc: the share of the budget for the moments.  [default: 0.1]",
    "--penalty": "fednew: the penalty of ADMM.",
    "--projection-radius": "fednew: the radius that a right-hand side is projected to.",
}
_settings = together(
    *(
        option(names, WHOLE if names == "--local-steps" else NUMBER, text, "The method's settings")
        for names, text in SETTINGS.items()
    )
)


@command("Train a classifier with DP-FedSOFIM or a rival.")
@takes_data
@option("--method", NAME, f"One of {federated.METHODS}.", default="gd")
@federated.conditions
@option(
    "--seed",
    WHOLE,
    "The same seed repeats a run, which is then not private.  [default: the system's entropy]",
)
@_settings
@output.forms
def train(
    data: "vt.Dataset", plot: Path | None, as_json: bool, latex: bool, **question: Any
) -> None:
    """Train a linear head on clients that clip their gradients and add their own noise.

    The noise comes from the system's entropy, and is recorded nowhere. A setting that is left out
    follows from public quantities, and the report lists it.

    \b
    Examples:
      vantrees train --data digits --method sofim --epsilon 10 --plot curve.pdf
      vantrees train --method fedavg --local-steps 4 --epsilon 5 --rounds 10 \\
          --clip 1 --dirichlet 0.5
    """
    said = []

    def warn(line: str) -> None:
        said.append(line)
        click.echo(f"Warning: {line}", err=True)

    with output.progress_bar("Training") as bar:
        result = vt.train(data, progress=bar, warn=warn, **question)
    if plot:
        result.plot(plot)
    output.show(result, as_json, latex, said)
