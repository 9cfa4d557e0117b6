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
def nats(bits: int) -> float:
    """2 bits log 2: the most that -log(1 - share) adds up to, if the summed score is Gaussian."""
    with balls.precision():
        return balls.up(2 * bits * arb.const_log2())


def cap(bits: int) -> float:
    """1 - 4^-bits: the largest share, if the score is Gaussian given the covariates."""
    return 1.0 if bits > 26 else 1 - 0.25**bits
