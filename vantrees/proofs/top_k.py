"""The bound of the matrix theorem (Theorem 3.5)."""

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls
from vantrees.proofs.client_bound import Chosen, ClientBound
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Sender


class TopK(ClientBound):
    """D = top_k(Y'JY), the sum of the k largest eigenvalues, the last one in part.

    The transcript's information is J^1/2 B J^1/2 with 0 <= B <= I, as data processing adds none,
    and Tr B <= k, by the guarantee's contraction constant. The most that <B, J^1/2 YY' J^1/2> can
    then be is top_k, by Ky Fan's principle.
    """

    name = "top-k"

    def applies(self, sender: Sender) -> bool:
        return not sender.has_populations

    def value(self, sender: Sender, y: Array) -> tuple[float, Array]:
        values, gradient = sender.eigenvalues(y)
        weights = np.clip(sender.budget - np.arange(len(values)), 0, 1)
        return float(weights @ values), gradient(weights)

    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        return seen.top(seen.budgets)
