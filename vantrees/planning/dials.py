"""The quantities that a planner can change, at all clients or at named ones."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, get_args

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError
from vantrees.base.spelling import setting
from vantrees.certificates.rows import RESIZED
from vantrees.privacy import Guarantee, Public
from vantrees.study.clients import site_names
from vantrees.study.rules import Study, is_assumed, is_trusting

Quantity = Literal["rho", "epsilon", "mu", "budget", "n", "count", "bits"]
QUANTITIES: tuple[Quantity, ...] = get_args(Quantity)
Names = str | Sequence[str] | None

# The field that states how loose each kind of guarantee is. Delta always stays as it is.
LEVELS = ("rho", "epsilon", "mu", "kappa", "epsilons")

# The quantities that are whole numbers, and what it takes to vary them.
SIZES = {
    "n": "n counts independent observations: people, where a table names a subject. At any n, a "
    "client keeps its information per observation, so new patients resemble those it has. "
    + RESIZED
    + " What is ruled out at one size is ruled out for any part of that study's records.",
    "count": "Added clients are copies of the listed ones, each with data of its own.",
    "bits": "What is ruled out with so many bits is ruled out with fewer.",
}


def by_site(study: Study, chosen: Iterable[int]) -> list[list[int]]:
    """The entries of each site: one, or all that name it."""
    entries: dict[str | int, list[int]] = {}
    for place in chosen:
        entries.setdefault(study.clients[place].site or place, []).append(place)
    return list(entries.values())


def places(study: Study, at: Names) -> list[int]:
    """The clients with these names, whatever the letter case; all of them for None."""
    known = site_names(study.clients)
    if at is None:
        return list(range(len(known)))
    chosen: set[int] = set()
    for name in checks.listed("at", at):
        name = checks.label("each name in at", name)
        fold = str if name in known else checks.folded
        if not (found := [place for place, other in enumerate(known) if fold(other) == fold(name)]):
            hint = checks.suggestion(name, dict.fromkeys(known))
            hint += " For several, repeat --at or give a list." * ("," in name)
            raise InputError(f"{checks.shown(name)} is not a client. {hint}")
        chosen.update(found)
    if not chosen:
        raise InputError("at names no client. Leave it out to mean all of them.")
    return sorted(chosen)


def level_of(guarantee: Guarantee) -> str | None:
    return next((level for level in LEVELS if level in vars(guarantee)), None)


def changed(study: Study, changes: Mapping[int, Mapping[str, Any]]) -> Study:
    """The study with new values, which must be valid, for some fields of the clients at these
    places. `replace` would check each client's information again."""
    clients = list(study.clients)
    for place, change in changes.items():
        clients[place] = object.__new__(type(old := clients[place]))
        vars(clients[place]).update(vars(old), **change)
    return replace(study, clients=tuple(clients))


@dataclass(frozen=True)
class Dial:
    """One quantity at some clients. A "budget" is whichever level each guarantee states.

    `fields` has the field that it turns at each client's place. `named` has the sites that change,
    unless all do, and `unmoved` those that were asked for, but state another kind of level.
    """

    quantity: Quantity
    fields: Mapping[int, str]
    named: Sequence[str]
    unmoved: Sequence[str]
    has_populations: bool

    @classmethod
    def of(cls, study: Study, quantity: object, at: Names = None) -> "Dial":
        asked = places(study, at)
        dial = cls.among(study, checks.choice("vary", quantity, QUANTITIES), asked)
        if dial.quantity == "bits" and not dial.fields:
            raise InputError(
                f"cannot vary bits: no {'' if at is None else 'named '}client has a limit on them. "
                f"Start from one, such as {setting('bits', 8)}."
            )
        if dial.quantity == "bits" and is_trusting(study):
            raise InputError(
                "cannot vary bits: under trust the floor does not count them. For what they alone "
                "rule out, make the data public and set trust to none."
            )
        if not dial.fields:
            stated = {level_of(study.clients[place].privacy) for place in asked} - {None}
            instead = next((other for other in QUANTITIES if stated == {other}), "budget")
            raise InputError(
                f"cannot vary {dial.quantity}: no {'' if at is None else 'named '}client states "
                + (f"it. Vary {instead} instead." if stated else "a budget. Vary n or count.")
            )
        return dial

    @classmethod
    def among(cls, study: Study, quantity: Quantity, asked: Iterable[int] = ()) -> "Dial":
        """It turns those of the `asked` clients that have the quantity, or else of all clients."""
        names = site_names(study.clients)
        fields, unmoved = {}, []
        for place in asked or range(len(names)):
            field = quantity if quantity in SIZES else level_of(study.clients[place].privacy)
            if quantity == "bits" and study.clients[place].bits is None:
                continue
            if field and quantity in ("budget", field):
                fields[place] = field
            elif field:
                unmoved.append(names[place])
        named = [names[place] for place in fields] if len(fields) < len(names) else []
        return cls(quantity, fields, named, unmoved, is_assumed(study))

    @property
    def is_whole(self) -> bool:
        return self.quantity in SIZES

    @property
    def is_limit(self) -> bool:
        """Whether it may be 0, or be lifted. A size may not."""
        return self.quantity not in ("n", "count")

    @property
    def where(self) -> str:
        return f" at {listing(self.named)}" if self.named else ""

    @property
    def assumptions(self) -> list[str]:
        is_implied = self.has_populations and self.quantity == "n"
        return [SIZES[self.quantity]] if self.is_whole and not is_implied else []

    @property
    def implied(self) -> list[str]:
        """The assumptions of a bound that the dial's own include."""
        return [RESIZED] * (self.quantity == "n")

    @property
    def notes(self) -> list[str]:
        if not self.unmoved:
            return []
        return [
            f"The guarantee of {listing(self.unmoved)} states no {self.quantity}, and stays as it "
            "is. Vary budget to change every kind of guarantee."
        ]

    def check_counted(self, constants: object) -> None:
        if self.quantity == "bits" and constants == "published":
            raise InputError(
                "cannot vary bits: the paper's bound does not count them. Use the sharp constants."
            )

    def values(self, study: Study) -> dict[int, Any]:
        """By place: a number, or a Renyi curve's epsilons; infinite where a limit was lifted."""
        holders = [client if self.is_whole else client.privacy for client in study.clients]
        found = {p: getattr(holders[p], field, None) for p, field in self.fields.items()}
        return {place: math.inf if value is None else value for place, value in found.items()}

    def positive(self, study: Study) -> list[int]:
        """The places at which a multiple changes anything."""
        return [place for place, value in self.values(study).items() if np.any(value)]

    def at(self, study: Study, value: float) -> Study:
        return self._set(study, dict.fromkeys(self.fields, value))

    def times(self, study: Study, factor: Fraction) -> Study:
        """Whole numbers round up. Levels multiply as decimals, so that they print short."""
        top, bottom = factor.as_integer_ratio()

        def scaled(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(scaled, value))
            if self.is_whole:
                return min(-(-top * value // bottom), limits.COUNT)
            above, below = Decimal(repr(value)).as_integer_ratio()
            return min(top * above / (bottom * below), limits.NUMBER)

        return self._set(study, {place: scaled(x) for place, x in self.values(study).items()})

    def lifted(self, study: Study) -> Study:
        """What no multiple of the budgets exceeds: no limit, except where that is 0."""
        change = {"bits": None} if self.quantity == "bits" else {"privacy": Public()}
        return changed(study, dict.fromkeys(self.positive(study), change))

    def _set(self, study: Study, values: Mapping[int, Any]) -> Study:
        def change(place: int, value: Any) -> dict[str, Any]:
            field = self.fields[place]
            if self.is_whole:
                return {field: checks.whole(field, value, int(not self.is_limit))}
            return {"privacy": replace(study.clients[place].privacy, **{field: value})}

        return changed(study, {place: change(place, value) for place, value in values.items()})


def listing(words: Sequence[str], most: int = 3) -> str:
    words = list(dict.fromkeys(words))
    rest = len(words) - most
    shown = [*words[:most], f"{rest:,} more"] if rest > 1 else list(words)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
