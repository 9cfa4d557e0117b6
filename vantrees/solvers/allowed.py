"""Each sender's allowance, as the solvers take it."""

from collections.abc import Sequence

from vantrees.base.checks import Array
from vantrees.numerics.regions import Regions
from vantrees.proofs.allowances import allowance
from vantrees.proofs.senders import Senders
from vantrees.study.clients import Client
from vantrees.study.rules import Rules


def allowed(clients: Sequence[Client], dim: int, rules: Rules, terms: int) -> Array:
    """Three rows, with a column for each sender: the caps, the traces and the odds."""
    return Senders(clients, dim, rules).each(lambda sender: allowance(sender, terms)).T


def regions_of(
    clients: Sequence[Client], dim: int, rules: Rules, terms: int
) -> tuple[Array, Regions]:
    """The largest share that each sender can pass on, and its region in that unit."""
    return Regions.scaled(*allowed(clients, dim, rules, terms))
