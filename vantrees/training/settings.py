"""The settings of each method: their limits, their defaults, and the ranges that tuning searches.

Defaults and ranges are multiples of public scales, so they follow the budget and the features
without a look at any private record.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt

Setting = dict[str, float]

NEED_FEATURES = ("fedfc", "fednew")
# These change what is released, or how often, so all settings of a stack must agree on them.
STACK_WIDE = ("local_steps", "feature_clip", "covariance_share")


class Scales(NamedTuple):
    length: float  # the root mean square of |(x, 1)| on the test set
    width: int  # of (x, 1)
    clip: float
    rounds: int
    size: int  # the number of weights
    noise: float  # s, the expected squared norm of the noise in gd's G

    @property
    def reach(self) -> float:
        """About the norm of one record's clipped gradient."""
        return min(self.clip, self.length)

    @property
    def rate(self) -> float:
        """gd's learning rate: the loss's curvature limits it, and so does the noise's drift."""
        drift = math.sqrt(self.rounds * self.noise / self.size)
        return 1 / (self.length * (0.03 * self.reach + 0.7 * drift))

    def square(self, beta: float) -> float:
        """About |M|^2, or |G|^2 for beta = 0."""
        return (0.05 * self.reach) ** 2 + self.noise * (1 - beta) / (1 + beta)

    @property
    def entry(self) -> float:
        """About the size of one entry of G."""
        return math.sqrt(self.square(0) / self.size)


class Knob(NamedTuple):
    """`value` makes the setting from a multiple, the scales and the settings listed before it.

    The multiple is `usual`, or in tuning anywhere within `span`, evenly in its logarithm.
    """

    usual: float
    span: tuple[float, float] | None = None
    value: Callable[[float, Scales, Setting], float] = lambda x, scales, others: x


def _rate(gain: Callable[[Scales, Setting], float]) -> dict[str, Knob]:
    """`gain` undoes the scale of the method's step, so that all methods search the same range."""
    return {"learning_rate": Knob(1, (1 / 6, 32), lambda x, s, o: x * s.rate * gain(s, o))}


_BETA = {"beta": Knob(0.1, (0.03, 0.9), lambda x, s, o: 1 - x)}
_DAMPING = _BETA | {"damping": Knob(10, (0.1, 300), lambda x, s, o: x * s.square(o["beta"]))}
_ADAPTIVE = (
    _BETA
    | {"beta2": Knob(0.99), "adaptivity": Knob(1, (0.03, 30), lambda x, s, o: x * s.entry)}
    | _rate(lambda s, o: o["adaptivity"] + s.entry / 2)
)
_LOCAL = {
    "local_steps": Knob(2, (2**0.5, 2**3.5), lambda x, s, o: 2 ** round(math.log2(x)))
} | _rate(lambda s, o: 1 / o["local_steps"])
_MOMENTS = {
    "feature_clip": Knob(1, None, lambda x, s, o: s.length),
    "damping": Knob(1, (0.003, 10), lambda x, s, o: x * o["feature_clip"] ** 2),
}
DIALS: dict[str, dict[str, Knob]] = {
    "gd": _rate(lambda s, o: 1),
    "ema": _BETA | _rate(lambda s, o: 1),
    "sofim": _DAMPING | _rate(lambda s, o: o["damping"]),
    "sofim-momentum": _DAMPING | _rate(lambda s, o: o["damping"] + s.square(o["beta"])),
    "sofim-lagged": _DAMPING | _rate(lambda s, o: o["damping"]),
    "adam": _ADAPTIVE,
    "yogi": _ADAPTIVE,
    "fedavg": _LOCAL,
    "scaffold": _LOCAL,
    "fedfc": _MOMENTS
    | {"covariance_share": Knob(0.1)}
    | _rate(lambda s, o: o["damping"] + o["feature_clip"] ** 2 / s.width),
    "fednew": _MOMENTS
    | {
        "penalty": Knob(0.01, (0.0001, 0.3), lambda x, s, o: x * o["damping"]),
        "projection_radius": Knob(0.3, (0.03, 3), lambda x, s, o: x * s.reach),
    }
    | _rate(lambda s, o: o["damping"] + o["penalty"] + o["feature_clip"] ** 2 / s.width),
}


def length(key: str, value: object) -> float:
    return checks.number(key, checks.scale(key, value), 1 / limits.SETTING, limits.SETTING)


def _fraction(key: str, value: object) -> float:
    if (found := checks.number(key, value)) >= 1:
        raise InputError(f"{spelt(key)} must be below 1; found {checks.shown(value)}.")
    return found


CHECKS: dict[str, Callable[[str, object], float]] = {
    "learning_rate": checks.scale,
    "beta": _fraction,
    "damping": checks.scale,
    "beta2": _fraction,
    "adaptivity": checks.scale,
    "local_steps": partial(checks.whole, most=limits.LOCAL_STEPS),
    "feature_clip": length,
    "covariance_share": lambda key, value: _fraction(key, length(key, value)),
    "penalty": partial(checks.number, most=limits.SCALE),
    "projection_radius": length,
}


def checked(method: str, given: Mapping[str, object]) -> Setting:
    """The settings that a user gave. None stands for the default."""
    entries = {key: x for key, x in checks.table(given, CHECKS).items() if x is not None}
    if unused := [key for key in entries if key not in DIALS[method]]:
        raise InputError(
            f"{method} has no use for {unused[0]}. Its settings are {', '.join(DIALS[method])}."
        )
    return {key: CHECKS[key](key, value) for key, value in entries.items()}


def completed(
    method: str, scales: Scales, given: Setting, multiples: Setting | None = None
) -> Setting:
    """Every setting of the method: as given, or else from its multiple, or else as usual."""
    setting: Setting = {}
    for key, dial in DIALS[method].items():
        made = dial.value((multiples or {}).get(key, dial.usual), scales, setting)
        # Four digits are short enough to type in again.
        setting[key] = given.get(key, made if isinstance(made, int) else float(f"{made:.4g}"))
    return setting
