"""The bound of the scalar theorem (Theorem 3.2)."""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb

from vantrees.base.checks import Array
from vantrees.proofs.client_bound import ClientBound
from vantrees.proofs.senders import Sender
from vantrees.proofs.witnesses import Seen


class Trace(ClientBound):
    """D = min(k |Y'JY|_op, Tr Y'JY). Both are at least top_k, so it serves only when asked for."""

    name = "trace"

    def applies(self, sender: Sender) -> bool:
        return True

    def value(self, sender: Sender, y: Array) -> tuple[float, Array]:
        values, gradient = sender.eigenvalues(y)
        weights = np.ones(len(values))
        if (k := min(sender.budget, len(values))) * values[0] < values.sum():
            weights = k * (np.arange(len(values)) == 0)
        return float(weights @ values), gradient(weights)

    def enclosure(self, sender: Sender, seen: Seen, choices: Sequence[float]) -> arb:
        top, k = seen.top(sender.budget), sender.budget
        # Rounding must not take it below top_k, by which a certificate is verified.
        return top if k == math.inf else top.max((seen.top(1) * k).min(seen.top(math.inf)))
