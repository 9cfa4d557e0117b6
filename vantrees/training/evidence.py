"""Whether two methods differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

LEVEL = 0.05


class Difference(NamedTuple):
    """The `mean` over seeds of a paired difference, and the `margin` of its 95% interval."""

    mean: float
    margin: float


def paired(one: ArrayLike, other: ArrayLike) -> Difference:
    """Student's interval."""
    gaps = np.subtract(one, other)
    quantile = special.stdtrit(len(gaps) - 1, 1 - LEVEL / 2)
    return Difference(float(gaps.mean()), float(quantile * gaps.std(ddof=1) / len(gaps) ** 0.5))


def mcnemar(one: NDArray[np.bool], other: NDArray[np.bool]) -> float:
    """The exact two-sided p-value, from which records each of two classifiers got right."""
    wins, losses = int((one & ~other).sum()), int((other & ~one).sum())
    return min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)


def rounds_to(accuracy: Sequence[float], target: float) -> int | None:
    """The first round that reaches the target, counted from 1."""
    return next((done for done, value in enumerate(accuracy, 1) if value >= target), None)
