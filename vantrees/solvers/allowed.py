"""Each sender's allowance, as the solvers take it."""

from collections.abc import Sequence

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.proofs.allowances import allowance
from vantrees.proofs.senders import senders
from vantrees.study.problem import Client
from vantrees.study.rules import Rules


def allowed(clients: Sequence[Client], dim: int, rules: Rules, terms: int) -> Array:
    """Three rows, with a column for each sender: the caps, the traces and the odds."""
    return np.array([allowance(sender, terms) for sender in senders(clients, dim, rules)]).T


def regions_of(
    clients: Sequence[Client], dim: int, rules: Rules, terms: int
) -> tuple[Array, Regions]:
    """The largest share that each sender can pass on, and its region in that unit."""
    return Regions.scaled(*allowed(clients, dim, rules, terms))
