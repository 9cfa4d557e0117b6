"""The checker. It knows no solver, and every number shown as a bound comes from here.

For every matrix Y, the witness,

    risk >= <Y, C>^2 / (Tr(Y' J_pi Y) + sum_l D_l(Y))

where CC' is the loss, and D_l is the least of the bounds on client l that apply to it. Each term is
enclosed in floats, and again in Arb if that enclosure is too wide.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.float_balls import FloatBalls
from vantrees.numerics.matrices import Indices
from vantrees.proofs.added_noise import AddedNoise
from vantrees.proofs.all_targets import AllTargets
from vantrees.proofs.bit_limits import BitLimit
from vantrees.proofs.client_bound import ClientBound
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.each_target import EachTarget
from vantrees.proofs.seen import Seen, batches, whole
from vantrees.proofs.senders import Senders
from vantrees.proofs.split_scores import SplitScores
from vantrees.proofs.top_k import TopK
from vantrees.proofs.witnesses import Witness, enclosed
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

KINDS: list[ClientBound] = [
    TopK(),
    AddedNoise(),
    BitLimit(),
    Clipping(),
    EachTarget(),
    AllTargets(),
    SplitScores(),
]
# An enclosure's radius in floats, as a share of its value: as a rule, and after a search over rows.
WIDEST, ROUGH = 5e-8, 2e-6

# By the name of a kind, and then by the sender's place, counted from 0 and written as text.
Choices = Mapping[str, Mapping[str, Sequence[float]]]


@dataclass(frozen=True, eq=False)
class Proof:
    """`value` is proved, and the enclosures cost it about the share `width`. `passed` and
    `available` are for reports: each sender's term of the denominator, and what that would be with
    no privacy, as shares of the whole."""

    value: float
    width: float
    choices: Choices
    budgets: Sequence[float]
    passed: Array
    available: Array


class _Terms(NamedTuple):
    """Those of a batch of senders. `choices` has the kind and the choices of each that has some.

    No kind's exact term is below `lowest`.
    """

    least: Balls
    lowest: Array
    available: Balls
    choices: dict[int, tuple[str, Sequence[float]]]


def check(
    problem: Problem,
    witness: Array,
    rules: Rules,
    choices: Choices | None = None,
    *,
    kinds: Sequence[ClientBound] = KINDS,
    widest: float = WIDEST,
    portable: bool = False,
    on_client: Callable[[int], None] = lambda number: None,
) -> Proof:
    """The bound that the witness proves. A kind that finds no `choices` makes its own.

    With a `widest` of 0, only Arb is used. A `portable` value is a little lower, so that a machine
    whose floats guide the check differently still proves it.
    """
    arithmetics: list[type[Balls]] = [FloatBalls, ArbBalls] if widest else [ArbBalls]
    ys = [enclosed(problem, witness, arithmetic, portable) for arithmetic in arithmetics]
    senders = Senders(problem.clients, problem.dim, rules.under(problem))
    made: dict[str, dict[str, Sequence[float]]] = {}
    passed, available = np.zeros((2, len(senders)))

    def is_narrow(terms: Balls, lowest: Array | None = None) -> NDArray[np.bool]:
        if isinstance(terms, ArbBalls):
            return np.ones(terms.shape, bool)
        lowest = terms.down() if lowest is None else lowest
        return (lowest > 0) & (terms.up() <= lowest * (1 + 2 * widest)) & (lowest < math.inf)

    def narrowly(term: Callable[[Witness], Balls]) -> arb:
        return next(ball for ball in map(term, ys) if is_narrow(ball).all()).total()

    with balls.precision():
        numerator, prior = narrowly(lambda y: y.numerator(problem.loss_weights)), arb(0)
        if problem.prior_information.values.any():
            prior = narrowly(lambda y: whole(y, problem.prior_information))
        denominator, done = prior, 0
        for places, own in _batches(ys[0], senders, kinds):
            on_client(done := done + len(places))
            for y in ys:
                terms = _terms(seen := Seen(y, senders, places), own, choices or {})
                # Without a budget nothing passes, which floats cannot tell from a little.
                counts = seen.budgets > 0
                kept = is_narrow(terms.least, terms.lowest) | ~counts & is_narrow(terms.available)
                if (kept & counts).any():
                    denominator += terms.least[kept & counts].total()
                passed[places] = np.where(counts, terms.least.near(), 0)
                available[places] = terms.available.near()
                for row, (name, numbers) in terms.choices.items():
                    if kept[row]:
                        made.setdefault(name, {})[str(places[row])] = list(numbers)
                if not len(places := places[~kept]):
                    break
        value, width = _quotient(numerator, denominator)
        if portable:
            value *= 1 - 1e-13 * (10 + sum(witness.shape[1:])) - problem._rounding - width / 10
        shares = np.nan_to_num(np.divide([passed, available], float(denominator)), posinf=0)
    return Proof(value, width, made, senders.each(lambda s: s.budget).tolist(), *shares)


def _batches(
    y: Witness, senders: Senders, kinds: Sequence[ClientBound]
) -> Iterator[tuple[Indices, list[ClientBound]]]:
    """Senders that can be seen together, with the kinds that apply to them all."""
    bits = 1 << np.arange(len(kinds))
    keys = senders.each(lambda sender: [kind.applies(sender) for kind in kinds]) @ bits
    for places in batches(y, senders.roster, np.arange(len(keys)), keys):
        yield places, [kind for kind, bit in zip(kinds, bits, strict=True) if keys[places[0]] & bit]


def _terms(seen: Seen, kinds: Sequence[ClientBound], choices: Choices) -> _Terms:
    """Any kind's term is valid. One that is not finite has the upper end infinity."""
    least = available = seen.balls.of(lowest := np.full(len(seen), math.inf))
    made: dict[int, tuple[str, Sequence[float]]] = {}
    for kind in kinds:
        own = _given(choices.get(kind.name, {}), seen.places)
        own |= kind.choose(seen, np.delete(np.arange(len(seen)), list(own)))
        term = kind.enclosure(seen, own)
        lowest = np.where(term.near() == math.inf, lowest, np.minimum(lowest, term.down()))
        wins = term.up() < least.up()
        least = least.replaced(wins, term[wins])
        if wins.any():
            available = available.replaced(wins, kind.available(seen, own, term)[wins])
        made = {row: pair for row, pair in made.items() if not wins[row]}
        made |= {row: (kind.name, numbers) for row, numbers in own.items() if wins[row]}
    return _Terms(least, lowest, available, made)


def _given(by_place: Mapping[str, Sequence[float]], places: Indices) -> dict[int, Sequence[float]]:
    found = map(by_place.get, map(str, places.tolist())) if by_place else ()
    return {row: numbers for row, numbers in enumerate(found) if numbers}


def _quotient(numerator: arb, denominator: arb) -> tuple[float, float]:
    """Rounded down, and the share of it that the two radii take."""
    if denominator.is_zero():
        return math.inf if numerator > 0 else 0.0, 0.0
    value = max(0.0, balls.down(numerator.abs_lower() / denominator.abs_upper()))
    width = value and sum(float(x.rad() / x.abs_upper()) for x in (numerator, denominator))
    return value, width
