"""vantrees design"""

from pathlib import Path
from typing import Any

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import leakage_options as shared
from vantrees.commands import options, output
from vantrees.commands.declaring import command, given, option
from vantrees.commands.kinds import NUMBERS, WHOLE


@command("Find the least distortion that makes an attack costly.")
@option("--cost", WHOLE, "The iterations that an attack must need.", required=True)
@shared.tau()
@shared.candidates
@option("--sizes", NUMBERS, "Numbers of parameters to try, given the attack's constants.")
@shared.constants
@option(
    "--hidden",
    NUMBERS,
    "Numbers of hidden units to try; 0 for a linear model.  [default: 16]",
    shared.MEASURING,
)
@shared.measuring
@options.plot("the frontier")
@output.forms
def design(
    cost: Any,
    sizes: Any,
    hidden: Any,
    plot: Path | None,
    as_json: bool,
    latex: bool,
    **settings: Any,
) -> None:
    """Search mechanisms, levels and model sizes for the least distortion at a given attack cost.

    The cost is measured, or else bounded from --sizes and the attack's constants.

    \b
    Examples:
      vantrees design --cost 30 --hidden 0,8 --mechanisms privunit2 \\
          --iterations 40 --trials 8
      vantrees design --cost 99 --tau 1 --sizes 1e4 \\
          --c-a 1 --c-b 2 --c-0 3 --c-2 4 --exponent 0.5
    """
    from vantrees.base import checks

    constants = {key: settings.pop(key) for key in shared.CONSTANTS}
    if sizes is None and not shared.stated(constants):
        cost = checks.whole("cost", cost)
        result = vt.design(cost, _audits(cost, hidden, shared.stated(settings)))
    else:
        unused = {
            key: settings.pop(key) for key in ("data", "trials", "iterations", "seed", "device")
        }
        if flags := given("hidden", *unused):
            raise InputError(f"{flags[0]} is for an audit, not for given constants.")
        known = vt.AttackConstants(**constants)
        result = vt.design(cost, constants=known, sizes=sizes, **settings)
    if plot:
        result.plot(plot)
    output.show(result, as_json, latex)


def _audits(cost: int, hidden: Any, settings: dict[str, Any]) -> list["vt.Audit"]:
    from vantrees.base import checks
    from vantrees.leakage.audits.results import HIDDEN, ITERATIONS

    listed = checks.array("hidden", HIDDEN if hidden is None else hidden).ravel().tolist()
    widths = [checks.whole("hidden", width, 0) for width in dict.fromkeys(listed)]
    iterations = settings.setdefault("iterations", max(ITERATIONS, cost))
    checks.whole(f"--iterations, to show a cost of {cost:,},", iterations, cost - 1)
    audits = []
    for width in widths:
        with output.progress_bar(f"Attacking {width} hidden units") as bar:
            audits.append(vt.audit(width, progress=bar, **settings))
    return audits
