"""vantrees mbp"""

from typing import Any

import vantrees as vt
from vantrees.base.errors import InputError, inside
from vantrees.commands import leakage_options as shared
from vantrees.commands import output
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import NUMBER, NUMBERS, PATH, WHOLE


@command("Convert, compute or estimate Maximum Bayesian Privacy.")
@option("--ldp", NUMBER, "A level of local DP to convert.")
@option("--mbp", NUMBER, "A level of Maximum Bayesian Privacy to convert.")
@option(
    "--channel",
    PATH,
    "A .csv or .npy file whose rows are the laws of the release, one for each input.",
)
@option("--counts", NUMBERS, "How often each input came up in samples of one posterior.")
@option("--prior-probabilities prior", NUMBERS, "One for each input.  [default: uniform]")
@option("--attacks", WHOLE, "--counts are successes in this many attacks: a heuristic.")
@option(
    "--dim", WHOLE, "The dimension of a released vector. With --counts, it adds the distortion."
)
@shared.gamma
@output.forms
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
    """Find a level of Maximum Bayesian Privacy: how far a release can move a prior belief.

    Give one of --ldp, --mbp, --channel and --counts.

    \b
    Examples:
      vantrees mbp --mbp 1
      printf '0.7,0.3\\n0.4,0.6\\n' > demo.csv
      vantrees mbp --channel demo.csv --prior-probabilities 0.8,0.2
      vantrees mbp --counts 5200,3100,1700 --dim 100
    """
    from vantrees.base import checks
    from vantrees.tables.matrix_files import read_matrix

    asked = known | {"counts": counts}
    result: vt.LevelEstimate | vt.PrivacyLevels
    if checks.one_of(shared.stated(asked), asked) == "counts":
        result = vt.estimate_level(counts, prior, attacks=attacks, gamma=gamma, dim=dim)
    elif attacks is not None or dim is not None:
        raise InputError("--attacks and --dim go with --counts. See also `vantrees protection`.")
    else:
        if path := known["channel"]:
            with inside(path):
                known["channel"] = read_matrix(path, None, square=False)
        result = vt.privacy_levels(prior=prior, **known)
    output.show(result, as_json, latex)
