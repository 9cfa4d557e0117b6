"""What privacy and a limit on bits leave of a sender's information.

The proofs are in docs/mathematics/sharp.md and bits.md.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import are_same
from vantrees.privacy import Guarantee, bits
from vantrees.privacy.budgets import budget
from vantrees.privacy.overlaps import gamma
from vantrees.privacy.symmetric import kappa_odd
from vantrees.proofs import residuals
from vantrees.proofs.senders import Sender
from vantrees.study.clients import Client
from vantrees.study.score_rows import GAUSSIAN, SCALAR, ScoreShape

OF_A_DRAW: dict[ScoreShape, ScoreShape] = {
    "scalar-noise": "any",
    "gaussian-scalar": "gaussian-noise",
}
OF_A_SUM: dict[ScoreShape, ScoreShape] = {"scalar-noise": "any", "gaussian-scalar": "gaussian"}
NO_CLIP = 9.0  # a Gaussian has less than rounding's worth of mass beyond this


class Allowance(NamedTuple):
    """An allocation's eigenvalues have b <= cap, sum b <= trace and sum b/(1 - b) <= odds."""

    cap: float
    trace: float
    odds: float


# Studies that differ in one site share all their other clients.
_KNOWN = WeakKeyDictionary[Client, dict[tuple[object, ...], Allowance]]()


class _Records(NamedTuple):
    guarantee: Guarantee
    shape: ScoreShape
    number: int


def allowance(sender: Sender, terms: int) -> Allowance:
    """For a witness of rank at most `terms`. Each number is rounded up."""
    if sender.is_pooled:
        return _by_privacy(sender, terms)
    known, key = _KNOWN.setdefault(sender.clients[0], {}), (sender.budget, sender.rules, terms)
    return known.get(key) or known.setdefault(key, _allowance(sender, terms))


def largest_shares(kind: type[Balls], caps: Array, traces: Array, odds: Array) -> Array:
    """The most that passes of any one direction, within each allowance."""
    with balls.precision():
        by_odds = (kind.of(odds) / (kind.of(odds) + 1)).up()
    return np.asarray(np.minimum(np.minimum(caps, traces), by_odds))


def nats_of(sender: Sender, terms: int) -> float:
    """The most that its bits let -log(1 - b) add up to, for a witness of rank at most `terms`."""
    if sender.bits is None or not (client := sender.clients[0])._has_gaussian_sum:
        return math.inf
    return bits.nats(sender.bits, terms, client.n, client._copy_size)


def _allowance(sender: Sender, terms: int) -> Allowance:
    """A share is less than its nats, so those limit the trace too. `BitLimit` has them in full."""
    (cap, trace, odds), client = _by_privacy(sender, terms), sender.clients[0]
    if sender.bits is not None:
        cap = min(cap, bits.cap(sender.bits)) if client.score_shape in GAUSSIAN else cap
        trace = min(trace, bits.trace(sender.bits), nats_of(sender, terms))
    return Allowance(cap, trace, odds)


def _by_privacy(sender: Sender, terms: int) -> Allowance:
    clients, rules = sender.clients, sender.rules
    if not rules.is_sharp:
        return Allowance(1.0, sender.budget, math.inf)
    records = tuple(r for client, copies in sender.alike for r in _records(client, copies))
    is_one_law = all(r.shape == "gaussian" for r in records) and _are_alike(clients)
    rank = max(min(terms, clients[0]._rank), 1) if is_one_law else None
    cap, trace, odds = _of_records(records, rank)
    return Allowance(cap, min(trace, sender.budget), odds)


def _records(client: Client, copies: int) -> Iterator[_Records]:
    """A record that is drawn from a table has no fixed vector. Under a client-level guarantee there
    is one record, whose score is the client's sum."""
    privacy, shape, drawn = client.privacy, client.score_shape, client._drawn
    loose = OF_A_DRAW.get(shape, shape)
    if privacy.unit == "client":
        yield _Records(privacy, loose if drawn else OF_A_SUM.get(shape, shape), copies)
        return
    parts = (shape, client.n - drawn), (loose, drawn)
    yield from (_Records(privacy, own, copies * number) for own, number in parts if number)


def _are_alike(clients: Sequence[Client]) -> bool:
    """Whether every record has the same information."""
    sizes = {(c.scale, c.n if c.privacy.unit == "client" else 1) for c in clients}
    return len(sizes) == 1 and all(are_same(c.fisher, clients[0].fisher) for c in clients[1:])


@lru_cache(maxsize=4096)
def _of_records(groups: tuple[_Records, ...], rank: float | None) -> Allowance:
    """`rank` is that of the scores, if they are Gaussian and have one law."""
    if (largest := max(gamma(group.guarantee) for group in groups)) == math.inf:
        return Allowance(1.0, math.inf, math.inf)
    with balls.precision():
        total = sum((arb(gamma(g.guarantee)) * g.number for g in groups), arb(0))
        kappas = [_kappa(group) * group.number for group in groups]
        odds = sum(map(_odds, groups, kappas), arb(0))
        if rank is not None:
            number = sum(group.number for group in groups)
            odds = balls.least(odds, total * _wishart(arb(number), arb(rank)))
        cap = total / (1 + total)
        if all(group.shape in GAUSSIAN for group in groups):
            cap = balls.least(cap, _gaussian_cap(total, largest))
        return Allowance(min(balls.up(cap), 1.0), balls.up(sum(kappas, arb(0))), balls.up(odds))


def _kappa(group: _Records) -> arb:
    """The chi-square constant. With delta > 0 there is none."""
    if group.guarantee.is_approximate:
        return arb(math.inf)
    if group.shape in GAUSSIAN:
        return arb(kappa_odd(group.guarantee))
    return arb(budget(group.guarantee, 1, 1, "sharp"))


def _odds(group: _Records, k: arb) -> arb:
    own = arb(gamma(group.guarantee))
    return own * group.number if group.shape in SCALAR else k * (1 + own)


def _wishart(n: arb, r: arb) -> arb:
    """At least the mean of lambda_max(GG') / n, for an r x n matrix G of standard Gaussians."""
    by_trace = 1 + (r - 1) * ((r + 2) / (r * n)).sqrt()
    return balls.least(r, by_trace, ((n.sqrt() + r.sqrt()) ** 2 + 1) / n)


def _gaussian_cap(total: arb, largest: float) -> arb:
    """The least E (x - a g)^2 + a^2 (total (E|g|)^2 + largest Var|g|) over a, for x ~ N(0, 1) and
    its soft threshold g at t. Any t is valid, and the best has t = weight E|g|."""
    weight, t = min(max(float(total) - largest, 0) / (1 + largest), 1e30), 0.0
    for _ in range(60):  # Newton's method, which rises to the root
        tail = math.erfc(t / math.sqrt(2))
        root = weight * math.sqrt(2 / math.pi) * math.exp(-t * t / 2) / (1 + weight * tail)
        if not t * (1 + 1e-9) < root < NO_CLIP:
            break
        t = root
    mean, square, _ = residuals.of_chi(1, t)
    cost = square + total * mean**2 + largest * (square - mean**2)
    return 1 - (square + t * mean) ** 2 / cost
