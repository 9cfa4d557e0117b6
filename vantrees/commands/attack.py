"""vantrees attack"""

from typing import Any

import click

from vantrees.commands import leakage_options as shared
from vantrees.commands import output
from vantrees.errors import InputError


@click.command(short_help="Bound the work that gradient inversion takes.")
@click.option("--tau", type=float, required=True, help="The mean error that the attack aims for.")
@shared.constants
@click.option("--distance", type=float, help="Delta: a release's mean distance from the gradient.")
@click.option("--dim", type=float, help="Or the dimension of a unit gradient, with --epsilon.")
@click.option("--epsilon", type=float, help="The level at which that gradient is released.")
@click.option("--mechanism", metavar="NAME", help="What releases it.  [default: privunit2]")
@shared.delta
@click.option("--records", type=float, help="The client's records, for the printed formulas.")
@click.option("--leakage", default=0.0, show_default=True, help="Definition 6.1's, for the same.")
@shared.gamma
@shared.forms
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
      vantrees attack --tau 0.1 --c-a 1 --c-b 2 --c-0 3 --c-2 4 --exponent 0.5 --distance 0.02 --records 100
      vantrees attack --tau 1 --c-a 1 --c-b 2 --c-0 30 --c-2 40 --exponent 0.5 --dim 1000 --epsilon 8 --records 100
    """  # noqa: E501
    from vantrees.leakage import attacks, mechanisms
    from vantrees.reports.attack import attack_json, of_attack

    output.check_forms(as_json, latex)
    constants = attacks.AttackConstants(*(question.pop(key) for key in shared.CONSTANTS))
    if distance is None and None not in (dim, epsilon):
        name = mechanism or "privunit2"
        distance = mechanisms.mechanism(name, dim=dim, epsilon=epsilon, delta=delta)
    elif distance is None or (dim, epsilon, mechanism) != (None, None, None):
        raise InputError("give either --distance, or a mechanism's --dim and --epsilon.")
    result = attacks.attack(distance=distance, constants=constants, **question)
    if as_json:
        output.print_json(attack_json(result))
    else:
        output.print_report(of_attack(result), latex)
