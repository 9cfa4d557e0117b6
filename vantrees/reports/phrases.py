"""Wording that the reports on planning share."""

from collections.abc import Sequence

from vantrees.bounds import Bound
from vantrees.certificate import Strength
from vantrees.reports.render import Section
from vantrees.rounding import root_down, rounded_down

NO_PROMISE = "A floor rules errors out. It never shows that a protocol can reach one."


def root(value: float | None) -> str:
    """A bound on the mean squared error, as one on its root."""
    return "" if value is None else rounded_down(root_down(value))


def claim(sentence: str, strength: Strength) -> str:
    if strength == "certified":
        return sentence[0].upper() + sentence[1:]
    return f"If the unproved steps below hold, {sentence}"


def floor(bound: Bound) -> str:
    return f"the floor on the root mean squared error is {root(bound.value)} ({bound.strength})"


def closing(assumptions: Sequence[str], notes: Sequence[str]) -> list[Section]:
    return [Section("Assumptions", assumptions), Section("Notes", notes)]
