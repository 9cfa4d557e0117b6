"""Maximum Bayesian Privacy: e^-xi <= posterior / prior <= e^xi, for every input and release."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.display.shown import Shown
from vantrees.leakage.protection.results import protection

OFF_ONE = 1e-5  # rounding to six digits moves a sum by less


@dataclass(frozen=True)
class PrivacyLevels(Shown):
    """The levels `ldp` of local DP and `mbp` of Maximum Bayesian Privacy.

    They are exact if `given` is "channel". If it is "ldp" or "mbp", that level implies the other.
    """

    ldp: float
    mbp: float
    given: Literal["channel", "ldp", "mbp"]


def privacy_levels(
    channel: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    *,
    ldp: float | None = None,
    mbp: float | None = None,
) -> PrivacyLevels:
    """The LDP and MBP levels of a finite `channel`, whose row x is the law of a release given x.

    The MBP level is max |ln(posterior / prior)|, and the `prior` on the inputs is uniform by
    default. Given `ldp` or `mbp` instead, this applies Lemma 5.1: eps-LDP is eps-MBP for every
    prior, and xi-MBP is 2 xi-LDP on the prior's support.
    """
    asked = {"channel": channel, "ldp": ldp, "mbp": mbp}
    key = checks.one_of({k: v for k, v in asked.items() if v is not None}, asked)
    if key != "channel" and prior is not None:
        raise InputError("a prior goes with a channel. The conversions hold for every prior.")
    if key == "ldp":
        return PrivacyLevels(checks.number(key, ldp), checks.number(key, ldp), "ldp")
    if key == "mbp":
        return PrivacyLevels(2 * checks.number(key, mbp), checks.number(key, mbp), "mbp")
    if (rows := checks.array("channel", channel)).ndim != 2:
        raise InputError("channel needs a row for each input and a column for each release.")
    if _is_one(rows.sum(axis=0)) and not _is_one(rows.sum(axis=1)):
        raise InputError("the channel's columns sum to 1, but its rows must. Transpose it.")
    rows = np.array([_law(f"row {i} of the channel", row) for i, row in enumerate(rows, 1)])
    weights = _prior(prior, len(rows), "rows in the channel")
    with np.errstate(divide="ignore"):
        logs = np.log(rows[:, rows.any(axis=0)])
    possible = logs[weights > 0]
    possible = possible[:, np.isfinite(possible).any(axis=0)]
    marginal = special.logsumexp(possible + np.log(weights[weights > 0, None]), axis=0)
    local = float(np.ptp(logs, axis=0).max())
    return PrivacyLevels(local, min(float(np.abs(possible - marginal).max()), local), "channel")


def _is_one(totals: Array) -> bool:
    return bool(np.abs(totals - 1).max() <= OFF_ONE)


def _law(key: str, probabilities: Array) -> Array:
    if probabilities.min() < 0:
        raise InputError(f"{key} has {probabilities.min():g}; a probability cannot be negative.")
    if not _is_one(total := probabilities.sum()):
        raise InputError(
            f"{key} sums to {total:.8g}, not to 1. Give probabilities, to six digits or more."
        )
    law: Array = probabilities / total
    return law


def _prior(prior: ArrayLike | None, size: int, what: str) -> Array:
    if prior is None:
        return np.full(size, 1 / size)
    if (weights := checks.array("prior", prior).ravel()).size != size:
        raise InputError(f"the prior has {weights.size} entries, but there are {size} {what}.")
    return _law("the prior", weights)


@dataclass(frozen=True)
class LevelEstimate(Shown):
    """An `estimate` of the MBP level at one release. It is `heuristic` if it rests on attacks.

    `interval` is exact, from Clopper and Pearson's limits. `printed` is Theorem 5.5's, the estimate
    plus or minus `zeta`. Each fails with probability at most `gamma`. With a `dim`, the least
    distortion of an unbiased release lies in `distortions`, and `printed_distortions` are equations
    5 and 6 with their constants set to 1.
    """

    estimate: float
    interval: tuple[float, float]
    printed: tuple[float, float]
    zeta: float
    gamma: float
    heuristic: bool
    dim: int | None
    distortions: tuple[float, float] | None
    printed_distortions: tuple[float, float] | None


def estimate_level(
    counts: ArrayLike,
    prior: ArrayLike | None = None,
    *,
    attacks: int | None = None,
    gamma: float = 0.05,
    dim: int | None = None,
) -> LevelEstimate:
    """max |ln(posterior / prior)|, from the `counts` of each input among T posterior samples.

    The `prior` is uniform by default. With `attacks`, each count is instead the successes in that
    many attacks on one input, as in Appendix D. That rate is no posterior, so the result is a
    heuristic. `dim` adds the distortions that the level implies in that dimension. The intervals
    fail with probability at most `gamma`. With |D| inputs and the least probability k,

        zeta = -ln(1 - beta), where beta^2 = 3 ln(2 |D| / gamma) / (T k).
    """
    most = (
        limits.ATTACKS if attacks is None else checks.whole("attacks", attacks, most=limits.ATTACKS)
    )
    dim = None if dim is None else checks.whole("dim", dim)
    if (given := checks.array("counts", counts)).size not in (1, *given.shape):
        raise InputError("counts are of one release's posterior: give one list, not rows.")
    seen = np.array([checks.whole("each count", count, 0, most) for count in given.flat], float)
    total, gamma = float(attacks or seen.sum()), checks.probability("gamma", gamma)
    if len(seen) < 2 or not (weights := _prior(prior, len(seen), "counts")).all():
        raise InputError("give counts for at least two inputs, each with a prior above 0.")
    enough = 3 * math.log(2 * len(seen) / gamma)
    if seen.min() <= enough:
        raise InputError(
            f"too few simulations for an interval: input {seen.argmin() + 1} came up "
            f"{seen.min():g} times, and each needs over {enough:.1f}. Run more."
        )
    estimate = float(np.abs(np.log(seen / total / weights)).max())
    zeta = -math.log1p(-math.sqrt(enough / seen.min()))
    tail = gamma / (2 * len(seen))
    low = np.log(special.betaincinv(seen, total - seen + 1, tail) / weights)
    most_likely = special.betainccinv(seen + 1, total - seen, tail)
    high = np.log(np.where(seen < total, most_likely, 1) / weights)
    interval = float(max(low.max(), -high.min(), 0)), float(max(high.max(), -low.min()))
    printed = max(estimate - zeta, 0), estimate + zeta
    ranges = (None, None) if dim is None else _distortions(dim, interval, printed)
    return LevelEstimate(estimate, interval, printed, zeta, gamma, bool(attacks), dim, *ranges)


def _distortions(
    dim: int, interval: tuple[float, float], printed: tuple[float, float]
) -> tuple[tuple[float, float], tuple[float, float]]:
    """A level that may be 0 leaves the distortion without an upper limit."""
    low, high, printed_low, printed_high = (
        protection(dim, level * (level >= limits.LEAST_LEVEL), privacy="mbp")
        for level in (*interval, *printed)
    )
    return (high.distortion, low.attained), (
        printed_high.printed or math.inf,
        printed_low.printed or math.inf,
    )
