"""vantrees attack"""

from typing import Any

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import leakage_options as shared
from vantrees.commands import output
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import NUMBER, WHOLE, Choice


@command("Bound the work that gradient inversion takes.")
@shared.tau(required=True)
@option("--distance", NUMBER, "Delta: a release's mean distance from the gradient.")
@option("--dim", WHOLE, "The dimension of a released unit gradient, in place of --distance.")
@option("--epsilon", NUMBER, "The privacy budget of one release, with --dim.")
@option(
    "--mechanism",
    Choice(*shared.MECHANISMS),
    "What releases the gradient, with --dim.  [default: privunit2]",
)
@shared.delta
@option("--records", WHOLE, "The number of records, for the paper's printed formulas.")
@option(
    "--leakage",
    NUMBER,
    "The leakage of Definition 6.1, for the paper's printed formulas.",
    default="0",
)
@shared.gamma
@shared.constants
@output.forms
def attack(
    distance: Any,
    dim: Any,
    epsilon: Any,
    mechanism: str | None,
    delta: float,
    as_json: bool,
    latex: bool,
    **question: Any,
) -> None:
    """Bound the iterations that gradient matching needs, given the constants of the attack.

    \b
    Examples:
      vantrees attack --tau 0.1 --distance 0.02 --records 100 \\
          --c-a 1 --c-b 2 --c-0 3 --c-2 4 --exponent 0.5
      vantrees attack --tau 1 --dim 1000 --epsilon 8 --records 100 \\
          --c-a 1 --c-b 2 --c-0 30 --c-2 40 --exponent 0.5
    """

    constants = vt.AttackConstants(*(question.pop(key) for key in shared.CONSTANTS))
    if distance is None and None not in (dim, epsilon):
        name = mechanism or "privunit2"
        distance = vt.mechanism(name, dim=dim, epsilon=epsilon, delta=delta)
    elif distance is None or (dim, epsilon, mechanism) != (None, None, None):
        raise InputError("give either --distance, or a mechanism's --dim and --epsilon.")
    result = vt.attack(distance=distance, constants=constants, **question)
    output.show(result, as_json, latex)
