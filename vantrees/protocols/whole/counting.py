"""How many records the sites really have, from their noisy counts."""

from collections.abc import Mapping

from vantrees.numerics.arrays import Batch

PLAIN = 2  # standard errors: a smaller departure from the declared size is taken for noise
LEAST = 0.02


def shares(heard: Mapping[int, tuple[Batch, float, float]]) -> dict[int, Batch]:
    """Each sender's records over the planned number, from that share as it was released, the
    variance of its noise, and as it was declared.

    Missing cells are often alike everywhere, so the common departure is judged first.
    """
    precision = sum(declared**2 / variance for _, variance, declared in heard.values())
    common = sum(declared * x / variance for x, variance, declared in heard.values()) / precision
    common = 1 + _plain(common - 1, 1 / precision)
    return {
        at: (common * declared + _plain(x - common * declared, variance)).clip(min=LEAST)
        for at, (x, variance, declared) in heard.items()
    }


def _plain(change: Batch, variance: float) -> Batch:
    """The non-negative garrote: nothing of a small change, and nearly all of a large one."""
    return change * (1 - PLAIN**2 * variance / (change * change + 1e-300)).clip(min=0)
