"""Which protocols a run asks for. This is checked before anything is tuned or drawn."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.protocols.protocol import Protocol, fitting
from vantrees.protocols.server_rules import RULES
from vantrees.simulation.scenario import Scenario

PRIOR_MEAN = "prior-mean"  # all that is left when no client can send anything


class Wanted(NamedTuple):
    """`rounds` is None where the protocol chooses. It is a listed `kind`, or a user's `own`."""

    name: str
    rounds: int | None = None
    method: str | None = None
    kind: type[Protocol] | None = None
    own: Callable[..., Any] | None = None

    @property
    def label(self) -> str:
        rounds = f"{self.rounds} round{'s' * (self.rounds > 1)}" if self.rounds else None
        return ", ".join(filter(None, [self.name, self.method, rounds]))


def wanted(scenario: Scenario, protocols: object, rounds: object, method: object) -> list[Wanted]:
    """Every combination of the protocols with the rounds and, for descent, the server rules."""
    counts = [
        checks.whole("rounds", x, most=limits.PROTOCOL_ROUNDS) for x in _several("rounds", rounds)
    ]
    methods = [checks.choice("methods", x, RULES) for x in _several("methods", method)]
    outline = scenario.outline
    known = fitting(outline)
    if (counts or methods) and not any(kind.takes_rounds for kind in known.values()):
        raise InputError(f"the protocols for {scenario.model} take one round, and no server rule.")
    usual = [
        name
        for name, kind in known.items()
        if kind.is_default(outline) or (methods and kind.takes_method)
    ]
    found: list[Wanted] = []
    for given in _several("protocols", protocols) or usual:
        if callable(given):
            found.append(_own(scenario, given))
            continue
        kind = known[name := checks.choice(f"a protocol for {scenario.model}", given, known)]
        lengths = counts if counts and kind.takes_rounds else [None]
        rules = (methods or ["gd"]) if kind.takes_method else [None]
        found += [Wanted(name, length, rule, kind) for length, rule in product(lengths, rules)]
    if methods and not any(one.method for one in found):
        ruled = " or ".join(name for name, kind in known.items() if kind.takes_method)
        raise InputError(f"methods are server rules of {ruled}. Add that protocol.")
    if counts and not any(one.rounds for one in found):
        raise InputError(
            "rounds is for the built-in protocols that take several. Add one, or leave it out."
        )
    if not scenario.entries:
        found = [one if one.own else Wanted(PRIOR_MEAN) for one in found]
    found = list(dict.fromkeys(found))
    if len({one.label for one in found}) < len(found):
        raise InputError("two protocols have the same name. Give each its own __name__.")
    checks.whole("the number of protocols", len(found), most=limits.PROTOCOLS)
    return found


def _own(scenario: Scenario, function: Callable[..., Any]) -> Wanted:
    if scenario.prior == "point":
        raise InputError(
            "with local = true every trial is at the uniform law, which a protocol could simply "
            "answer. Remove local to try your own."
        )
    return Wanted(checks.label("the name of a protocol", _name(function)), own=function)


def _name(function: Callable[..., Any]) -> str:
    """A partial is named with its settings, so that several of one function can be compared."""
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        settings = [f"{key}={checks.shown(x)}" for key, x in function.keywords.items()]
        listed = ", ".join([*map(checks.shown, function.args), *settings])
        return " ".join(f"{_name(function.func)}({listed})".split())[: limits.NAME]
    return getattr(function, "__name__", type(function).__name__)


def _several(key: str, given: object) -> list[Any]:
    if given is None:
        return []
    if not isinstance(given, Iterable):
        return [given]
    if not (found := checks.listed(key, given)):
        raise InputError(f"{key} is empty. Leave it out for the default.")
    return found
