"""The quantities that a planner can change, at all clients or at named ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, get_args

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.privacy import Guarantee, Public
from vantrees.study.problem import Client, site_names
from vantrees.study.rules import Study

Quantity = Literal["rho", "epsilon", "mu", "budget", "n", "count"]
QUANTITIES: tuple[Quantity, ...] = get_args(Quantity)
Names = str | Sequence[str] | None

# The field that states how loose each kind of guarantee is. Delta always stays as it is.
LEVELS = ("rho", "epsilon", "mu", "kappa", "epsilons")

ASSUMPTIONS = {
    "n": "n counts independent observations: people, where a table names a subject. At any n, a "
    "client keeps its information per observation, so new patients resemble those it has.",
    "count": "Added clients are copies of the listed ones, each with data of its own.",
}


def names(study: Study) -> list[str]:
    """For each entry of the clients, the name of its site."""
    return site_names(study.clients)


def by_site(study: Study, chosen: Iterable[int]) -> list[list[int]]:
    """The entries of each site: one, or all that name it."""
    entries: dict[str | int, list[int]] = {}
    for place in chosen:
        entries.setdefault(study.clients[place].site or place, []).append(place)
    return list(entries.values())


def places(study: Study, at: Names) -> list[int]:
    """The clients with these names, whatever the letter case; all of them for None."""
    known = names(study)
    if at is None:
        return list(range(len(known)))
    chosen: set[int] = set()
    for name in checks.listed("at", at):
        name = checks.label("each name in at", name)
        found = [place for place, other in enumerate(known) if other == name] or [
            place
            for place, other in enumerate(known)
            if checks.folded(other) == checks.folded(name)
        ]
        if not found:
            hint = checks.suggestion(name, dict.fromkeys(known))
            hint += " For several, repeat --at or give a list." * ("," in name)
            raise InputError(f"{checks.shown(name)} is not a client. {hint}")
        chosen.update(found)
    if not chosen:
        raise InputError("at names no client. Leave it out to mean all of them.")
    return sorted(chosen)


def level_of(guarantee: Guarantee) -> str | None:
    return next((level for level in LEVELS if level in vars(guarantee)), None)


def changed(study: Study, chosen: Sequence[int], change: Callable[[Client], Client]) -> Study:
    clients = list(study.clients)
    for place in chosen:
        clients[place] = change(clients[place])
    return replace(study, clients=tuple(clients))


@dataclass(frozen=True)
class Dial:
    """One quantity at some clients. A "budget" is whichever level each guarantee states.

    `skipped` holds the clients that were asked for, but whose guarantee has no such level.
    """

    quantity: Quantity
    places: tuple[int, ...]
    skipped: tuple[int, ...] = ()

    @classmethod
    def of(cls, study: Study, quantity: object, at: Names = None) -> "Dial":
        asked = places(study, at)
        dial = cls(checks.choice("vary", quantity, QUANTITIES), ()).among(study, asked)
        if not dial.places:
            stated = {level_of(study.clients[place].privacy) for place in asked} - {None}
            instead = stated.pop() if len(stated) == 1 and stated < {*QUANTITIES} else "budget"
            private = any(level_of(study.clients[place].privacy) for place in asked)
            raise InputError(
                f"cannot vary {dial.quantity}: no {'' if at is None else 'named '}client states "
                + (f"it. Vary {instead} instead." if private else "a budget. Vary n or count.")
            )
        return dial

    def among(self, study: Study, asked: Sequence[int]) -> "Dial":
        has = {place: self.key(study.clients[place]) is not None for place in asked}
        return replace(
            self,
            places=tuple(place for place in asked if has[place]),
            skipped=tuple(place for place in asked if not has[place]),
        )

    @property
    def is_whole(self) -> bool:
        return self.quantity in ("n", "count")

    def key(self, client: Client) -> str | None:
        """The field that the dial turns at this client."""
        if self.is_whole:
            return self.quantity
        level = level_of(client.privacy)
        return level if self.quantity in ("budget", level) else None

    def value(self, client: Client) -> Any:
        """A number, or the epsilons of a Renyi curve; infinite where privacy has been lifted."""
        key = self.key(client)
        return getattr(client if self.is_whole else client.privacy, key) if key else math.inf

    def values(self, study: Study) -> list[Any]:
        return [self.value(study.clients[place]) for place in self.places]

    def at(self, study: Study, value: float) -> Study:
        return changed(study, self.places, lambda client: self._set(client, value))

    def times(self, study: Study, factor: Fraction) -> Study:
        """Whole numbers round up. Levels multiply as decimals, so that they print short."""

        def scaled(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(scaled, value))
            if self.is_whole:
                return min(math.ceil(factor * value), limits.COUNT)
            return min(float(factor * Fraction(repr(value))), limits.NUMBER)

        return changed(study, self.places, lambda c: self._set(c, scaled(self.value(c))))

    def is_zero(self, client: Client) -> bool:
        value = self.value(client)
        return not (any(value) if isinstance(value, tuple) else value)

    def lifted(self, study: Study) -> Study:
        """What no multiple of the budgets exceeds: no privacy, except where a budget is 0."""
        return changed(
            study, self.places, lambda c: c if self.is_zero(c) else replace(c, privacy=Public())
        )

    def remarks(self, study: Study) -> list[str]:
        """Notes on the clients that stay as they are."""
        known = names(study)
        private = [known[p] for p in self.skipped if level_of(study.clients[p].privacy)]
        if not private:
            return []
        return [
            f"The guarantee of {listing(private)} states no {self.quantity}, and stays as it is. "
            "Vary budget to change every kind of guarantee."
        ]

    def _set(self, client: Client, value: Any) -> Client:
        change = {str(self.key(client)): value}
        if self.is_whole:
            return replace(client, **change)
        return replace(client, privacy=replace(client.privacy, **change))


def listing(words: Sequence[str], most: int = 3) -> str:
    words = list(dict.fromkeys(words))
    rest = len(words) - most
    shown = [*words[:most], f"{rest:,} more"] if rest > 1 else list(words)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
