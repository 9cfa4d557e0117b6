"""One entry of [population]: the law of a covariate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError

KINDS = {"share": ("randomised", "per"), "levels": ("randomised", "per"), "mean": ("sd", "range")}
KEYS = ("share", "levels", "mean", "sd", "range", "randomised", "per")
FORMS = "Write { share = 0.5 }, { mean = 60, sd = 10 } or { levels = { a = 0.3, b = 0.7 } }."
TYPED = 0.002  # shares such as 0.333 add up to 1 only this nearly
REACH, FINE = 8.0, 4096  # standard deviations that a grid covers, and its most points


@dataclass(frozen=True)
class Discrete:
    """`values` are numbers, or the names of levels. A whole site has one if it is `per_site`."""

    values: tuple[float, ...] | tuple[str, ...]
    shares: tuple[float, ...]
    per_site: bool = False
    is_randomised: bool = False

    @property
    def levels(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str)]

    @property
    def typical(self) -> float:
        """Where a baseline is stated: 0 for a share."""
        return 0.0 if self.levels else float(self.values[0])


@dataclass(frozen=True)
class Continuous:
    """The law of most entropy with this `mean` and `sd` between `low` and `high`. That is a normal
    law cut to the range, unless the sd is nearly that of an even spread, or more."""

    mean: float
    sd: float
    low: float
    high: float

    @property
    def typical(self) -> float:
        return self.mean

    def grid(self, points: int) -> tuple[Array, Array]:
        """Midpoints, with masses exp(a x + b x^2) that give the mean and the sd exactly."""
        reach = min(REACH, 1 + 0.75 * math.sqrt(points))
        low, high = np.clip((np.array([self.low, self.high]) - self.mean) / self.sd, -reach, reach)
        x = low + (np.arange(points) + 0.5) / points * (high - low)
        features, tilt = np.stack([x, x * x - 1]), np.zeros(2)
        for _ in range(200):  # Newton's method on a convex function, with short steps
            masses = np.exp((logs := tilt @ features) - logs.max())
            misses = features @ (masses := masses / masses.sum())
            if np.abs(misses).max() < 1e-13:
                return self.mean + self.sd * x, masses
            step = np.linalg.lstsq(np.cov(features, aweights=masses, bias=True), misses)[0]
            tilt -= step / (1 + math.sqrt(abs(step @ misses)))
        raise InputError(_too_skewed(self))


Covariate = Discrete | Continuous


def merged(own: object, shared: object) -> object:
    """A site's entry takes what it leaves out from the study's, if the two are of one kind."""
    if not (isinstance(own, Mapping) and isinstance(shared, Mapping)):
        return own
    own, shared = checks.table(own, KEYS), checks.table(shared, KEYS)
    return own if (own.keys() - shared.keys()) & KINDS.keys() else shared | own


def read(given: object) -> Covariate:
    """A number alone is the same for everyone."""
    if not isinstance(given, Mapping):
        if isinstance(given, bool) or not isinstance(given, int | float):
            raise InputError(f"cannot read {checks.shown(given)}. {FORMS}")
        return Discrete((_value("it", given),), (1.0,))
    entries = checks.table(given, KEYS)
    if entries.keys() == {"range"}:
        low, high = _range(entries["range"])
        return Continuous((low + high) / 2, (high - low) / math.sqrt(12), low, high)
    if len(kinds := [kind for kind in KINDS if kind in entries]) != 1:
        raise InputError(f"it needs one of share, mean and levels. {FORMS}")
    if stray := entries.keys() - {kinds[0], *KINDS[kinds[0]]}:
        raise InputError(f"{min(stray)} does not go with {kinds[0]}. Remove it.")
    if "mean" in entries:
        return _continuous(checks.table(entries, KEYS, required=["sd"]))
    per_site = checks.choice("per", entries.get("per", "record"), ("record", "site")) == "site"
    marks = per_site, checks.flag("randomised", entries.get("randomised", False))
    if "levels" in entries:
        return Discrete(*_levels(entries["levels"]), *marks)
    ones = share("share", entries["share"])
    return Discrete((0.0, 1.0), (1 - ones, ones), *marks)


def _value(key: str, given: object) -> float:
    return checks.number(key, given, -limits.COVARIATE, limits.COVARIATE)


def share(key: str, given: object) -> float:
    if (isinstance(given, str) and "%" in given) or 1 < checks.number(key, given) <= 100:
        raise InputError(f"{key} must be at most 1; found {checks.shown(given)}. Write 20% as 0.2.")
    return checks.number(key, given, most=1) and checks.scale(key, given)


def _levels(given: Any) -> tuple[tuple[str, ...], tuple[float, ...]]:
    if not (isinstance(given, Mapping) and given):
        raise InputError("levels must give each level's share, as in { a = 0.3, b = 0.7 }.")
    names = tuple(checks.label("each of levels", str(name)) for name in given)
    if len(set(map(checks.folded, names))) < len(names):
        raise InputError("levels has one name twice, but for its letter case. Merge the two.")
    shares = tuple(
        share(f"the share of {name!r}", x) for name, x in zip(names, given.values(), strict=True)
    )
    if abs((total := math.fsum(shares)) - 1) > TYPED:
        raise InputError(f"the shares of its levels add up to {total:.6g}. Make them add up to 1.")
    return names, shares


def _range(given: object) -> tuple[float, float]:
    ends = [_value("each end of range", end) for end in checks.listed("range", given)]
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise InputError(
            f"range must be [low, high], with low below high; found {checks.shown(given)}."
        )
    return ends[0], ends[1]


def _continuous(entries: Mapping[str, Any]) -> Continuous:
    mean = _value("mean", entries["mean"])
    sd = _value("sd", checks.scale("sd", entries["sd"]))
    if sd < limits.LEAST_SPREAD * abs(mean):
        raise InputError(
            f"sd is under {limits.LEAST_SPREAD:g} of the mean. Count from nearer the mean."
        )
    low, high = _range(entries["range"]) if "range" in entries else (-math.inf, math.inf)
    if not low < mean < high:
        raise InputError(f"the mean {mean:g} lies outside the range. Mend one of them.")
    if sd**2 >= (mean - low) * (high - mean):
        raise InputError(
            f"no law in that range has the mean {mean:g} and an sd of {sd:g}. Mend one of them."
        )
    law = Continuous(mean, sd, low, high)
    values, masses = law.grid(FINE)
    ends = (values[0], masses[0] > masses[1]), (values[-1], masses[-1] > masses[-2])
    if any(rises and abs(end - mean) > 3 * sd for end, rises in ends):
        raise InputError(_too_skewed(law))
    return law


def _too_skewed(law: Continuous) -> str:
    return (
        f"with the mean {law.mean:g} and an sd of {law.sd:g}, this range is too narrow on one side "
        "for a normal law. Describe the covariate's logarithm, give levels, or give a table."
    )
