"""The sharp bound from the law of one parameter's score. See docs/mathematics/scores.md."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.numerics import balls
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import Diagonal
from vantrees.privacy import Guarantee
from vantrees.privacy.worst_case import Price, prices
from vantrees.proofs.client_bound import Chosen, ClientBound
from vantrees.proofs.seen import Seen, whole
from vantrees.proofs.senders import Sender
from vantrees.proofs.split_choices import Options
from vantrees.study.clients import Client
from vantrees.study.score_splits import Splits, splits_of


class SplitScores(ClientBound):
    """Each record's score is split as h + f. The signal pays for h, and the noise for f:

        D = |Y|^2 (sum E h^2 + sum A Var|f| + (sum sqrt(B) E|f|)^2)

    over the records, for any price (A, B) of each one's guarantee. With delta = 0 there is a price
    with A = 0, so a score that is rarely large counts by E|f| alone. Any share of f may move to h.
    The best splits do not depend on Y, so they are found anew and no proof keeps them.
    """

    name = "split-scores"

    def applies(self, sender: Sender) -> bool:
        clients = (client for client, _ in sender.alike)
        return sender.rules.is_sharp and all(splits_of(c) and usable(c.privacy) for c in clients)

    def value(self, sender: Sender, y: Array) -> tuple[float, Array]:
        passed = _passed(sender)
        return passed * float(np.vdot(y, y)), 2 * passed * y

    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        return seen.balls.of(seen.each(_passed)) * whole(seen.witness, Diagonal(np.ones(())))


class Group(NamedTuple):
    """So many `records`, each with a score that is the sum of `sums` independent ones."""

    splits: Splits
    scale: float
    prices: tuple[Price, ...]
    sums: int
    records: int

    @classmethod
    def of(cls, client: Client, copies: int) -> "Group":
        sums = client.n if client.privacy.unit == "client" else 1
        records = copies * client.n // sums
        return cls(splits_of(client), client.scale, usable(client.privacy), sums, records)


def usable(guarantee: Guarantee) -> tuple[Price, ...]:
    """Two prices, which may be the same, or none. A huge one would only overflow the floats."""
    finite = [price for price in prices(guarantee) if price.size <= limits.NUMBER]
    return tuple(finite * 2)[:2]


def options(groups: Sequence[Group], splits: Array) -> Options:
    """`splits` are the groups' own before their scales, or one table for them all."""
    scales, sums, records = np.array([(g.scale, g.sums, g.records) for g in groups], float).T
    scaled = splits * scales[:, None, None] ** np.array([1, 1, 1, 0.5])
    return Options.of(scaled, np.array([g.prices for g in groups]), sums, records)


def _passed(sender: Sender) -> float:
    groups = tuple(Group.of(client, copies) for client, copies in sender.alike)
    return _of_groups(groups, 1 if sender.is_pooled else sender.clients[0].count)


@lru_cache(maxsize=2**15)
def _of_groups(groups: tuple[Group, ...], count: int) -> float:
    """D for Y = 1, rounded up."""
    most = max(len(group.splits) for group in groups)
    padded = [g.splits + g.splits[:1] * (most - len(g.splits)) for g in groups]
    with balls.precision():
        picks = options(groups, np.array(padded)).together()[0]
        own, push = arb(0), arb(0)
        chosen = zip(groups, padded, *(x.tolist() for x in picks), strict=True)
        for group, splits, option, share in chosen:
            split, price = splits[option // 2], group.prices[option % 2]
            kept, cross, square = (arb(x) * group.scale * group.sums for x in split[:3])
            size = balls.least(split.size * arb(group.scale).sqrt() * group.sums, square.sqrt())
            rest = 1 - arb(share)
            spread = (square - size**2) * price.spread * share * share
            own += group.records * (kept + rest * (2 * cross + rest * square) + spread)
            push += group.records * arb(price.size).sqrt() * size * share
        return balls.up(count * (own + push**2))
