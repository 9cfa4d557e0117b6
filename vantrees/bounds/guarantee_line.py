"""A study's guarantee in the other common units, and which way a conversion is safe."""

import math
from decimal import Decimal

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.privacy import Guarantee, Public
from vantrees.privacy.conversions import Conversions, Level, conversions
from vantrees.study.roster import Roster
from vantrees.study.rules import Study

DIGITS = 3
SAFE = "Guarantees convert safely only that way, and floors only the other way."


def lines(problem: Study) -> list[str]:
    """One line, or none if the private clients' levels are of unlike kinds or have no conversion.

    Of unlike levels it takes the loosest, which every private client meets.
    """
    stated = _guarantees(problem)
    if not (found := _of_loosest(stated)):
        return []
    name = "loosest budget," if len(stated) > 1 else "stated"
    own = f"the {name} {_words(found.stated)}"
    pause = "," * (len(stated) > 1)
    looser = " and ".join(_words(level, up=True) for level in found.implies) or "no rho or mu"
    if stricter := " or ".join(_words(level, up=False) for level in found.implied_by):
        return [f"A budget of {stricter} implies {own}, which implies {looser}. {SAFE}"]
    return [f"T{own[1:]}{pause} implies {looser}. {SAFE}"]


def converted(problem: Study) -> Conversions | None:
    """The numbers of the line."""
    return _of_loosest(_guarantees(problem))


def _guarantees(problem: Study) -> list[Guarantee]:
    """One for each level, whatever is known of the score."""
    stated = (client.privacy for client in Roster.of(problem.clients).unlike)
    private = (guarantee for guarantee in stated if not isinstance(guarantee, Public))
    return list({(_kind(g), _level(g)): g for g in private}.values())


def _of_loosest(stated: list[Guarantee]) -> Conversions | None:
    return conversions(max(stated, key=_level)) if len(set(map(_kind, stated))) == 1 else None


def _kind(guarantee: Guarantee) -> tuple[object, ...]:
    return type(guarantee), guarantee.adjacency, guarantee.unit, vars(guarantee).get("delta")


def _level(guarantee: Guarantee) -> float:
    return float(sum(vars(guarantee).get(key, 0) for key in ("rho", "epsilon", "mu")))


def _words(level: Level, up: bool | None = None) -> str:
    numbers = [_number(value, None if key == "delta" else up) for key, value in level.items()]
    form = "({}) = ({})" if len(level) > 1 else "{} = {}"
    return form.format(", ".join(level), ", ".join(numbers))


def _number(value: float, up: bool | None) -> str:
    """A float stands for its shortest decimal, so that 0.02 does not round up to 0.0201."""
    if up is None or not value:
        exact = Decimal(repr(value)).normalize()
        return f"{exact:f}" if -5 < exact.adjusted() < 7 else f"{exact:e}"
    if up:
        return rounded_up(math.nextafter(value, 0), DIGITS)
    return rounded_down(math.nextafter(value, math.inf), DIGITS)
