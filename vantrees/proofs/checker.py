"""The checker. It knows no solver, and every number shown as a bound comes from here.

For every matrix Y, the witness,

    risk >= <Y, C>^2 / (Tr(Y' J_pi Y) + sum_l D_l(Y))

where CC' is the loss, and D_l is the least of the bounds on client l that apply to it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.proofs.added_noise import AddedNoise
from vantrees.proofs.client_bound import ClientBound
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.senders import Senders
from vantrees.proofs.top_k import TopK
from vantrees.proofs.witnesses import Seen, enclosed
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

KINDS: list[ClientBound] = [
    TopK(),
    AddedNoise(),
    Clipping(),
]

# By the name of a kind, and then by the sender's place, counted from 0 and written as text.
Choices = Mapping[str, Mapping[str, Sequence[float]]]


@dataclass(frozen=True, eq=False)
class Proof:
    """`value` is proved. `passed` and `available` are for reports: each sender's term of the
    denominator, and what that would be with no privacy, as shares of the whole."""

    value: float
    choices: Choices
    budgets: Sequence[float]
    passed: Array
    available: Array


class _Term(NamedTuple):
    ball: arb
    kind: str
    choices: Sequence[float]


def check(
    problem: Problem,
    witness: Array,
    rules: Rules,
    choices: Choices | None = None,
    *,
    kinds: Sequence[ClientBound] = KINDS,
    portable: bool = False,
    on_client: Callable[[int], None] = lambda done: None,
) -> Proof:
    """The bound that the witness proves. A kind that finds no `choices` makes its own.

    A `portable` value is a little lower, so that a machine whose floats guide the check
    differently still proves it.
    """
    made: dict[str, dict[str, Sequence[float]]] = {}
    passed, available = [], []
    with balls.precision():
        y = enclosed(problem, witness, portable)
        everyone = Senders(problem.clients, problem.dim, rules)
        for place, sender in enumerate(everyone):
            on_client(place)
            seen, terms = Seen(y, sender.clients), []
            for kind in (kind for kind in kinds if kind.applies(sender)):
                own = (choices or {}).get(kind.name, {}).get(str(place)) or kind.choose(
                    sender, seen
                )
                terms.append(_Term(kind.enclosure(sender, seen, own), kind.name, own))
            # Any of them is valid. One that is not finite has the upper end infinity.
            least = min(terms, key=lambda term: balls.up(term.ball)) if terms[1:] else terms[0]
            if least.choices:
                made.setdefault(least.kind, {})[str(place)] = list(least.choices)
            passed.append(least.ball)
            available.append(seen.rough_trace())
        denominator = sum(passed, y.spectrum(problem.prior_information).top(math.inf))
        numerator = y.numerator(problem.loss_weights)
        if denominator.is_zero():
            value = math.inf if numerator > 0 else 0.0
        else:
            value = max(0.0, balls.down(numerator.abs_lower() / denominator.abs_upper()))
        if portable:
            value *= 1 - 1e-13 * (10 + sum(witness.shape[1:])) - problem._rounding
        shares = [[float(term / denominator) for term in terms] for terms in (passed, available)]
    return Proof(value, made, [sender.budget for sender in everyone], *np.nan_to_num(shares))
