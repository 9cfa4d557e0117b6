"""The bound of the scalar theorem (Theorem 3.2)."""

import math

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls
from vantrees.proofs.client_bound import Chosen, ClientBound
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Sender


class Trace(ClientBound):
    """D = min(k |Y'JY|_op, Tr Y'JY). Both are at least top_k, so it serves only when asked for."""

    name = "trace"

    def applies(self, sender: Sender) -> bool:
        return not sender.has_populations

    def value(self, sender: Sender, y: Array) -> tuple[float, Array]:
        values, gradient = sender.eigenvalues(y)
        weights = np.ones(len(values))
        if (k := min(sender.budget, len(values))) * values[0] < values.sum():
            weights = k * (np.arange(len(values)) == 0)
        return float(weights @ values), gradient(weights)

    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        least = seen.top(math.inf).least(seen.top(1) * seen.budgets)
        # Rounding must not take it below top_k, by which a certificate is verified.
        is_below = least.up() < (top := seen.top(seen.budgets)).up()
        return least.replaced(is_below, top[is_below])
