"""The least distortion that a privacy level costs, and the level that a distortion allows."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from flint import arb

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError
from vantrees.display import shown
from vantrees.display.shown import Shown
from vantrees.leakage import sphere
from vantrees.numerics import balls
from vantrees.privacy import CONSTANTS, ZCDP, Constants, Guarantee, PureDP
from vantrees.privacy.budgets import budget
from vantrees.privacy.overlaps import gamma
from vantrees.privacy.symmetric import kappa_odd

if TYPE_CHECKING:
    import sympy

    from vantrees.leakage.mechanisms import Mechanism

Output = Literal["unbiased", "sphere", "any"]
Privacy = Literal["ldp", "mbp", "mbp-uniform", "zcdp"]
# What a release that says nothing costs.
CEILINGS: dict[Output, float] = {"unbiased": math.inf, "sphere": 2, "any": 1}
NEARBY = 33  # levels in a figure


@dataclass(frozen=True)
class Protection(Shown):
    """Squared distortions of a unit vector's release at one `level`, epsilon or rho.

    No mechanism does better than `distortion`, and one reaches `attained`. They agree to twelve
    digits where the optimum is known. `floor` is what the van Trees contraction alone proves. If a
    distortion was `allowed`, `level` is the last that is ruled out. `dim`, `output` and `privacy`
    are as asked; for rho, privacy is "zcdp".
    """

    dim: int
    output: Output
    privacy: Privacy
    level: float
    distortion: float
    attained: float
    floor: float
    constants: Constants
    allowed: float | None = None
    _delta: float = field(default=1e-5, repr=False)  # of the Gaussian mechanism beside it

    @property
    def printed(self) -> float | None:
        """dim / min(eps, eps^2): Theorem 5.4 as printed, with its constant set to 1. No bound."""
        if self.privacy == "zcdp" or not self.level:
            return None
        return self.dim / min(self.level, self.level**2)

    @property
    def rate(self) -> "sympy.Expr":
        """The order of an unbiased release's least distortion, for epsilon up to m = dim."""
        import sympy

        m, epsilon = sympy.symbols("m epsilon")
        return m / sympy.Min(epsilon, epsilon**2)

    @property
    def _mechanisms(self) -> "list[Mechanism]":
        """The unbiased mechanisms at this level, where they can be set beside the optimum."""
        from vantrees.leakage.mechanisms import MECHANISMS, grid  # waits for SciPy's optimiser

        comparable = self.output == "unbiased" and self.privacy in ("ldp", "mbp")
        if not comparable or not limits.LEAST_EPSILON <= self.level <= limits.EPSILON:
            return []
        return grid(MECHANISMS.keys(), self.level, self.dim, self._delta)

    def _nearby(self, output: Output, delta: float) -> "list[Protection]":
        """The optima under local DP, over a range of levels around this one."""
        own = self.level if self.privacy == "ldp" else 1
        own = min(max(own, limits.LEAST_EPSILON), limits.EPSILON)
        levels = np.geomspace(min(own, 0.1), max(own, min(10 * self.dim, 100)), NEARBY).tolist()
        optima = (_at_level(self.dim, output, "ldp", level, self.constants) for level in levels)
        return [replace(optimum, _delta=delta) for optimum in optima]

    def plot(self, path: storage.FilePath | None = None, delta: float = 1e-5) -> shown.Drawing:
        """Draw the mechanisms against the optimum under local DP. `delta` is the Gaussian's."""
        return shown.plot(self, path, delta=delta)


def protection(
    dim: int,
    epsilon: float | None = None,
    *,
    rho: float | None = None,
    distortion: float | None = None,
    output: Output = "unbiased",
    privacy: Literal["ldp", "mbp", "mbp-uniform"] = "ldp",
    constants: Constants = "sharp",
) -> Protection:
    """The least E|Z - x|^2 of a private release Z of a unit vector x in `dim` dimensions.

    Give the level `epsilon`, a zCDP budget `rho`, or a `distortion` to find the epsilon that it
    allows. `privacy` is "ldp", or Maximum Bayesian Privacy for an unspecified prior ("mbp") or the
    uniform one ("mbp-uniform"). `output` is the class of releases: "unbiased" ones, those on the
    unit "sphere", or "any". If g is the largest norm of x's posterior mean, their least distortions
    are 1/g^2 - 1, 2 - 2 g and 1 - g^2.
    """
    dim = checks.whole("dim", dim, most=limits.GRADIENT_SIZE)
    output = checks.choice("output", output, get_args(Output))
    constants = checks.choice("constants", constants, CONSTANTS)
    kind: Privacy = checks.choice("privacy", privacy, get_args(Privacy)[:3])
    asked = {"epsilon": epsilon, "rho": rho, "distortion": distortion}
    key = checks.one_of({k: v for k, v in asked.items() if v is not None}, asked)
    if key == "distortion":
        allowed = checks.scale(key, distortion)
        level = _level(dim, output, kind, allowed)
        return replace(_at_level(dim, output, kind, level, constants), allowed=allowed)
    if key == "rho" and kind != "ldp":
        raise InputError(f"rho is a zCDP budget, and cannot go with {kind}. Give epsilon instead.")
    level = checks.number(key, asked[key])
    if level:
        checks.number(key, level, limits.LEAST_LEVEL, limits.LEVEL)
    return _at_level(dim, output, "zcdp" if key == "rho" else kind, level, constants)


def _at_level(
    dim: int, output: Output, privacy: Privacy, level: float, constants: Constants
) -> Protection:
    if not level:
        ceiling = CEILINGS[output]
        return Protection(dim, output, privacy, level, ceiling, ceiling, ceiling, constants)
    # Lemma 5.1: xi-MBP implies 2 xi-LDP, and xi-LDP implies xi-MBP.
    implied = level if privacy == "ldp" else 2 * level
    guarantee: Guarantee = ZCDP(level) if privacy == "zcdp" else PureDP(implied)
    with balls.precision():
        floor = _floor(dim, guarantee, constants)
        if privacy == "zcdp":
            least, reached = floor, _reached_under_zcdp(dim, output, level)
        elif privacy == "mbp-uniform":
            least = reached = sphere.bayesian(dim, level)
        else:
            logs = {each: sphere.local(dim, each) for each in {implied, level}}
            least, reached = arb(logs[implied][0]).exp(), arb(logs[level][1]).exp()
        least, reached, floor = (_in_class(output, value) for value in (least, reached, floor))
        found = max(balls.down(least), 0), balls.up(reached), max(balls.down(floor), 0)
    return Protection(dim, output, privacy, level, *found, constants)


def _floor(dim: int, guarantee: Guarantee, constants: Constants) -> arb:
    """For an unbiased release: dim / kappa - 1, and under sharp constants at least 1 / gamma.

    A uniform x has the law of -x, so the constant for an odd score applies.
    """
    if constants == "sharp":
        kappa, odds = kappa_odd(guarantee), gamma(guarantee)
    else:
        kappa, odds = budget(guarantee, 1, dim, constants), math.inf
    floor = dim / arb(kappa) - 1 if kappa < dim else arb(0)
    return floor.max(1 / arb(odds)) if odds < math.inf else floor


def _reached_under_zcdp(dim: int, output: Output, rho: float) -> arb:
    """By PrivUnit2 at eps^2 = 2 rho; or, off the sphere, by Gaussian noise of variance 2/rho."""
    pure = arb(sphere.local(dim, balls.down((2 * arb(rho)).sqrt()))[1]).exp()
    return pure if output == "sphere" else pure.min(2 * dim / arb(rho))


def _in_class(output: Output, unbiased: arb) -> arb:
    """From D = 1/g^2 - 1 to 2 - 2 g on the sphere, or to 1 - g^2 for any output."""
    if output == "unbiased":
        return unbiased
    shrunk = unbiased / (1 + unbiased)
    return shrunk if output == "any" else 2 * shrunk / (1 + (1 + unbiased).rsqrt())


def _level(dim: int, output: Output, privacy: Privacy, allowed: float) -> float:
    if allowed >= CEILINGS[output]:
        return 0.0
    with balls.precision():
        unbiased = arb(allowed)
        if output != "unbiased":
            shrunk = unbiased if output == "any" else unbiased * (1 - unbiased / 4)
            unbiased = shrunk / (1 - shrunk)
        log_distortion = balls.up(unbiased.log())
        level = balls.down(sphere.cap(dim, log_distortion).level)
    if not limits.LEAST_LEVEL <= level <= limits.LEVEL:
        raise InputError(
            f"a distortion of {allowed:g} goes with a level near {level:.1e}, outside the range "
            f"from {limits.LEAST_LEVEL:g} to {limits.LEVEL:g}. Is it the squared error of a unit "
            "vector?"
        )
    if privacy == "mbp-uniform":
        return sphere.bayesian_level(dim, log_distortion)
    return level / 2 if privacy == "mbp" else level
