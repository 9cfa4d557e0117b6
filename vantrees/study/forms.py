"""How a row of a site's own table becomes a record of the model, in a real run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Form:
    """The columns are a 1 if it `has_intercept`, and then the products of each of the `terms`.

    A category has its `levels`, with the reference first, and a `binary` variable is 0 or 1. The
    `outcome` is an event where it is one of the `event_values`. `time` is the column of the time
    under observation, if there is one. `missing_codes` has those of each column.
    """

    model: str
    has_intercept: bool
    terms: Sequence[Sequence[str]]
    levels: Mapping[str, Sequence[str]]
    binary: Sequence[str]
    outcome: str | None
    time: str | None
    event_values: Sequence[str] | None
    missing_codes: Mapping[str, Sequence[str]]

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term))
