"""Attack complexity S(tau): the first T at which the mean error of T iterates is at most tau.

Assume c_a |g(x) - g(y)| <= |x - y| <= c_b |g(x) - g(y)| for the gradient g, and that the distances
from the iterates' gradients to the released one add up to between c_0 T^p and c_2 T^p. If the
release is Delta away from the true gradient, the triangle inequality puts that mean error between
c_a max(c_0 T^(p-1) - Delta, Delta - c_2 T^(p-1)) and c_b (c_2 T^(p-1) + Delta).
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, fields
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from flint import arb, fmpq

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.display.shown import Shown
from vantrees.leakage.attacks import printed
from vantrees.leakage.mechanisms import Mechanism
from vantrees.numerics import balls

if TYPE_CHECKING:
    import sympy

EXACT_INTEGERS = 2**53
LARGEST_EXACT_POWER = 1000
UNMET = {"at_most": "tau is not above c_b Delta", "last": "c_a Delta is not above tau"}


@dataclass(frozen=True)
class AttackConstants:
    """What Assumptions C.1 and C.2 state of an attack. `audit` estimates them.

    For the gradient g, `c_a` |g(x) - g(y)| <= |x - y| <= `c_b` |g(x) - g(y)|. The distances from T
    iterates' gradients to the released one add up to between `c_0` T^p and `c_2` T^p, where p is
    the `exponent`.
    """

    c_a: float
    c_b: float
    c_0: float
    c_2: float
    exponent: float

    def __post_init__(self) -> None:
        names = [field.name for field in fields(self)]
        if missing := [name for name in names if getattr(self, name) is None]:
            raise InputError(
                f"{', '.join(missing)} must be given: the attack's constants have no defaults. "
                "`vantrees audit` estimates them, and the distance that goes with them."
            )
        vars(self).update({name: checks.scale(name, getattr(self, name)) for name in names[:4]})
        vars(self).update(exponent=checks.probability("exponent", self.exponent))
        for low, high in ("c_a", "c_b"), ("c_0", "c_2"):
            if getattr(self, low) > getattr(self, high):
                raise InputError(
                    f"{low} = {getattr(self, low):g} is above {high} = {getattr(self, high):g}, "
                    "but they are the lower and upper limit of one ratio. Are they swapped?"
                )


@dataclass(frozen=True)
class Attack(Shown):
    """`at_least` <= S(`tau`) <= `at_most`, and no T after `last` reaches tau, if `constants` hold.

    None stands for no information, and `reasons` say why. `at_least` is infinite if the attack
    never reaches tau. The mean distance Delta lies between the two `distances`. `printed` maps the
    numbers of equations 7 to 10 to their values, which are no bounds.
    """

    tau: float
    constants: AttackConstants
    distances: tuple[float, float]
    at_least: float
    at_most: float | None
    last: float | None
    reasons: Mapping[str, str]
    printed: Mapping[int, printed.Printed]

    @property
    def formulas(self) -> "dict[str, sympy.Expr]":
        """The limits on T and equations 7 to 10 in SymPy. Each needs a positive denominator."""
        import sympy

        symbols = sympy.symbols("tau Delta c_a c_b c_0 c_2 p")
        ratios = _ratios(*symbols[:2], *symbols[1:-1])
        valid = {name: (a / b) ** (1 / (1 - symbols[-1])) for name, (a, b) in ratios.items()}
        return valid | {"at_most": sympy.ceiling(valid["at_most"])} | printed.formulas()


def attack(
    tau: float,
    distance: float | Mechanism,
    constants: AttackConstants,
    *,
    records: int | None = None,
    leakage: float = 0.0,
    gamma: float = 0.05,
) -> Attack:
    """Bounds on S(tau), the first T at which T iterates of gradient matching have mean error `tau`.

        at_least  S^(1-p) >= c_a c_0 / (tau + c_a Delta)
        at_most   S <= ceil((c_b c_2 / (tau - c_b Delta))^(1/(1-p))), if tau > c_b Delta
        last      T^(1-p) <= c_a c_2 / (c_a Delta - tau), if c_a Delta > tau

    `distance` is the mean distance Delta of a record's released gradient from its true one, or the
    `Mechanism` that releases it. `constants` are the attack's `AttackConstants`. The printed
    formulas also take the client's number of `records`, the `leakage` of Definition 6.1, and their
    chance `gamma` of failing.
    """
    tau = checks.scale("tau", tau)
    if not isinstance(constants, AttackConstants):
        raise InputError(f"constants must be AttackConstants; found {checks.shown(constants)}.")
    if isinstance(distance, Mechanism):
        distances, rate = distance.distances, (distance.dim, distance.epsilon)
    else:
        distances, rate = (checks.number("distance", distance),) * 2, None
    c_a, c_b, _, c_2, exponent = astuple(constants)
    leakage = checks.number("leakage", leakage, -limits.NUMBER, 1)
    gamma = checks.probability("gamma", gamma)
    records = None if records is None else checks.whole("records", records)
    known = tau, distances[1], c_a, c_b, c_2, exponent, leakage, gamma, records
    terms = printed.Terms(*known, *(rate or (None, None)))
    ends = _limits(tau, distances, constants)
    return Attack(tau, constants, distances, *ends, printed.evaluated(terms))


def _ratios(
    tau: Any, least: Any, most: Any, c_a: Any, c_b: Any, c_0: Any, c_2: Any
) -> dict[str, tuple[Any, Any]]:
    """Each limit on T^(1-p), in fractions or symbols, for Delta between `least` and `most`."""
    return {
        "at_least": (c_a * c_0, tau + c_a * most),
        "at_most": (c_b * c_2, tau - c_b * most),
        "last": (c_a * c_2, c_a * least - tau),
    }


def _limits(
    tau: float, distances: tuple[float, float], constants: AttackConstants
) -> tuple[float, float | None, float | None, dict[str, str]]:
    # Read as the decimals that were typed, so that 3 / 0.3 is not a little over 10.
    *values, exponent = (
        fmpq(*Fraction(repr(x)).as_integer_ratio()) for x in (tau, *distances, *astuple(constants))
    )
    with balls.precision():
        powers = {
            name: _power(top / bottom, 1 / (1 - exponent))
            for name, (top, bottom) in _ratios(*values).items()
            if bottom > 0
        }
        at_least = max(_whole(balls.down(powers["at_least"]), math.ceil), 1)
        upper = {
            name: _whole(limit, whole)
            for name, whole in (("at_most", math.ceil), ("last", math.floor))
            if name in powers and (limit := balls.up(powers[name])) < math.inf
        }
    reasons = {
        name: "the limit is above 1e308" if name in powers else reason
        for name, reason in UNMET.items()
        if name not in upper
    }
    if upper.get("last", math.inf) < at_least:
        return math.inf, None, 0, reasons
    return at_least, upper.get("at_most"), upper.get("last"), reasons


def _power(base: fmpq, power: fmpq) -> arb:
    """Exact if it is a whole number, which a ball around it would round to the next."""
    ball = arb(base) ** arb(power)
    if power.p <= LARGEST_EXACT_POWER and ball < EXACT_INTEGERS:
        nearest = round(float(ball))
        if fmpq(nearest) ** power.q == base**power.p:
            return arb(nearest)
    return ball


def _whole(limit: float, rounding: Callable[[float], int]) -> float:
    return rounding(limit) if limit < EXACT_INTEGERS else limit
