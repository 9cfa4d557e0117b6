"""What a limit on bits leaves of a client's information, each number rounded up.

The proofs are in docs/mathematics/bits.md.
"""

import math
from functools import lru_cache

from flint import arb

from vantrees.numerics import balls


def trace(bits: int) -> float:
    """2^bits - 1: the most that the shares add up to, for any score."""
    return math.inf if bits > 53 else 2.0**bits - 1


@lru_cache(maxsize=4096)
def nats(bits: int, rank: int, n: int, people: int) -> float:
    """The most that -log(1 - share) adds up to over `rank` directions, for a Gaussian sum:

        2 bits log 2 + rank drawn / (2 n copies),

    where the n records are whole copies of so many `people`, and the rest are drawn from them.
    """
    copies, drawn = divmod(n, people)
    with balls.precision():
        return balls.up(2 * bits * arb.const_log2() + arb(rank * drawn) / (2 * n * copies))


def cap(bits: int) -> float:
    """1 - 4^-bits: the largest share, if the score is Gaussian given the covariates."""
    return 1.0 if bits > 26 else 1 - 0.25**bits
