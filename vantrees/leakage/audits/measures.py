"""From the course of an attack to its complexity, its leakage and the constants that it obeyed."""

from dataclasses import dataclass, field

import numpy as np

from vantrees.base.checks import Array
from vantrees.leakage.attacks.results import AttackConstants, attack
from vantrees.leakage.mechanisms import Mechanism

# Below this distance, two unit gradients differ mostly by rounding.
ROUNDING = 1e-10
EXPONENTS = 0.05, 0.95


@dataclass(frozen=True, eq=False)
class Measurement:
    """The attack on one mechanism at one level, or on the bare gradient if `mechanism` is None.

    `complexity` is S(tau), or None if the run ended first. `error` is that of the last iterates,
    the `reconstructions`. `leakage` is 1 - (mean error over the run) / tau. `distortion` and
    `distance` are the means of |release - gradient|^2 and of its root. The attack ended at a
    gradient `kept_distance` from the true one. With that as Delta, `constants` held throughout the
    run, and they put S(tau) from `at_least` to `at_most`. No later iteration of the run than `last`
    reaches tau.
    """

    mechanism: Mechanism | None
    complexity: int | None
    error: float
    leakage: float
    distortion: float
    distance: float
    kept_distance: float
    constants: AttackConstants | None
    at_least: int
    at_most: int | None
    last: int | None
    reconstructions: Array = field(repr=False)

    @property
    def _exact_distortion(self) -> float:
        return self.mechanism.distortion if self.mechanism else 0


def measured(
    mechanism: Mechanism | None,
    tau: float,
    distances: Array,
    errors: Array,
    gaps: Array,
    regrets: Array,
    ends: Array,
) -> Measurement:
    """Definitions 4.1, 4.2, 6.1 and 6.2. `errors`, `gaps` and `regrets` are iterations x trials."""
    steps = np.arange(1, len(errors) + 1)
    running = errors.mean(axis=1).cumsum() / steps
    reached = steps[running <= tau]
    constants, kept = _constants(errors, gaps, regrets), float(gaps[-1].mean())
    at_least, at_most, last = 1, None, None
    if constants:
        # The constants are known to hold only as far as the run went.
        bounds = attack(tau, kept, constants)
        at_least = int(min(bounds.at_least, len(steps) + 1))
        at_most, last = (
            int(limit) if limit is not None and limit <= len(steps) else None
            for limit in (bounds.at_most, bounds.last)
        )
    return Measurement(
        mechanism,
        int(reached[0]) if len(reached) else None,
        float(errors[-1].mean()),
        float(1 - running[-1] / tau),
        float(np.mean(distances**2)),
        float(distances.mean()),
        kept,
        constants,
        at_least,
        at_most,
        last,
        ends,
    )


def _constants(errors: Array, gaps: Array, regrets: Array) -> AttackConstants | None:
    """The tightest that hold on the run, for the exponent that best fits the summed regret."""
    steps, sums = np.arange(1, len(errors) + 1), regrets.mean(axis=1).cumsum()
    apart = gaps > ROUNDING
    # Records with one gradient, or an attack that never moved, fit no constants.
    if sums[0] <= ROUNDING or not apart.any() or (errors[~apart] > errors.max() * 1e-6).any():
        return None
    ratios = errors[apart] / gaps[apart]
    exponent = float(np.clip(np.polyfit(np.log(steps), np.log(sums), 1)[0], *EXPONENTS))
    factors = sums / steps**exponent
    extremes = ratios.min(), ratios.max(), factors.min(), factors.max()
    return AttackConstants(*map(float, extremes), exponent)  # type: ignore[call-arg]
