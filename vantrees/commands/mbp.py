"""vantrees mbp"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from vantrees.commands import leakage_options as shared
from vantrees.commands import output
from vantrees.commands.lists import NUMBERS
from vantrees.errors import InputError, inside


@click.command(short_help="Convert, compute or estimate Maximum Bayesian Privacy.")
@click.option("--ldp", type=float, help="A level of local DP to convert.")
@click.option("--mbp", type=float, help="A level of Maximum Bayesian Privacy to convert.")
@click.option(
    "--channel",
    type=Path,
    metavar="PATH",
    help="A .csv or .npy file whose rows are the laws of the release, one for each input.",
)
@shared.listed("--counts", NUMBERS, "How often each input came up in samples of one posterior.")
@shared.listed("--prior", NUMBERS, "The inputs' probabilities.  [default: uniform]")
@click.option(
    "--attacks", type=float, help="The counts are successes in this many attacks: a heuristic."
)
@click.option("--dim", type=float, help="With counts: also the distortion in this dimension.")
@shared.gamma
@shared.forms
def mbp(
    counts: Any,
    prior: Any,
    attacks: Any,
    dim: Any,
    gamma: float,
    as_json: bool,
    latex: bool,
    **known: Any,
) -> None:
    """Levels of Maximum Bayesian Privacy: how far a release can move a prior belief.

    \b
    Examples:
      vantrees mbp --mbp 1
      vantrees mbp --channel examples/channel.csv --prior 0.5,0.3,0.2
      vantrees mbp --counts 5200,3100,1700 --dim 100
    """
    from vantrees import checks
    from vantrees.files.matrices import read_matrix
    from vantrees.leakage.levels import LevelEstimate, PrivacyLevels, estimate_level, privacy_levels

    output.check_forms(as_json, latex)
    asked = known | {"counts": counts}
    result: LevelEstimate | PrivacyLevels
    if checks.one_of(shared.given(asked), asked) == "counts":
        result = estimate_level(counts, prior, attacks=attacks, gamma=gamma, dim=dim)
    elif attacks is not None or dim is not None:
        raise InputError("--attacks and --dim go with --counts. See also `vantrees protection`.")
    else:
        if path := known["channel"]:
            with inside(path):
                known["channel"] = read_matrix(path, (), square=False)
        result = privacy_levels(prior=prior, **known)
    if as_json:
        output.print_json(asdict(result))
    else:
        output.print_report(result._report(), latex)
