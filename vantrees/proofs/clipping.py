"""The sharp bound from a design's rows. The proof is in docs/mathematics/sharp.md."""

import math

import numpy as np

from vantrees.numerics.enclosures import Balls
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.client_bound import Chosen, ClientBound
from vantrees.proofs.row_sums import Sums, summed
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Sender
from vantrees.proofs.spectra import Spectra

FEWEST = 5  # with fewer records, clipping gains too little to pay for its search


class Clipping(ClientBound):
    """A person's score is split into a clipped part, which the signal pays for, and the rest f,
    which the noise pays for. With weights a = sqrt(gamma) |Metric f|, A = sum a and
    M = sum gamma ff' / a,

        D = sum E|s - f|^2 + E A lambda_max(E M) + sd(A) sd(A') / r + sqrt((1 - 1/r) E A^2 V),

    where A' is M's trace and V is the variance of the rest of M. Where M has nearly rank 1,
    E A E A' + sd(A) sd(A') is less than the last three terms, and replaces them.

    The part f is (I - Turn) s, shortened by a soft threshold. The choices are its radius, over
    sqrt(gamma) max|Y|, and the r x r matrices Turn and Metric.
    """

    name = "clipping"

    def applies(self, sender: Sender) -> bool:
        clients = [client for client, _ in sender.alike]
        return (
            sender.rules.is_sharp
            and all(c.rows_of_score and c.privacy.unit == "record" for c in clients)
            and all(0 < gamma(c.privacy) < math.inf for c in clients)
            and (len(sender.clients) > 1 or clients[0].n >= FEWEST)
        )

    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        y, unknown = seen.witness.y, seen.balls.of(np.full(len(seen), math.inf))
        rows = [row for row, own in choices.items() if len(own) == 1 + 2 * y.shape[-1] ** 2]
        if not rows or y.ndim == 1:
            return unknown
        senders = [seen.senders[place] for place in seen.places[rows].tolist()]
        counts = [1 if sender.is_pooled else sender.clients[0].count for sender in senders]
        sums = summed(seen.balls, senders, y, np.array([choices[row] for row in rows]))
        # The root of what a sender passes on is a seminorm in its scores.
        root = (sums.signal + noise(sums)).sqrt() + sums.misread.sqrt()
        return unknown.replaced(rows, root.square() * seen.balls.whole(counts))


def noise(sums: Sums) -> Balls:
    terms = sums.spread.shape[-1]
    along = sums.wobble.sqrt() * sums.sway.sqrt()
    by_trace = sums.size * sums.spread.trace() + along
    if terms == 1:
        return by_trace
    top = Spectra.of_grams(sums.spread).values[:, 0]
    across = ((sums.size.square() + sums.wobble) * (terms - 1) / terms).sqrt() * sums.scatter.sqrt()
    return by_trace.least(sums.size * top + along / terms + across)
