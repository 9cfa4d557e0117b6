"""What the commands of a run give back."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vantrees.display.shown import Shown

if TYPE_CHECKING:
    from vantrees.exchange.messages import Asked


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Shown):
    """The `path` is None for a dry run. Of the `budget`, this answer takes the share `cost`, all so
    far `spent`, and the run's later rounds will take `later`. The `notes` must stay at the site."""

    site: str
    round: int
    path: str | None
    ledger: str
    budget: dict[str, float]
    n: int
    cost: float
    spent: float
    later: float
    is_new: bool = field(kw_only=True)
    is_repeated: bool = field(kw_only=True)
    notes: tuple[str, ...] = ()
    _asked: "Asked" = field(kw_only=True)
    _subject: str | None = field(kw_only=True)


@dataclass(frozen=True)
class Spending:
    """A site of the declared size `n` answered so many `rounds`, for `rho` or pure `epsilon`."""

    name: str
    n: int
    rounds: int
    rho: float | None
    epsilon: float | None
    dropped: bool


@dataclass(frozen=True, eq=False, repr=False)
class Progress(Shown):
    """The run is at this `round` of its `rounds`, and is `waiting` for those sites' answers.

    Once it is `done`, the other tables are by target. Where the data are too few, the
    `standard_error` and the `interval` are None. `floor` is on the standard error, as planned.
    """

    done: bool
    round: int
    rounds: int
    waiting: tuple[str, ...]
    folder: str
    sites: tuple[Spending, ...]
    estimate: dict[str, float] = field(default_factory=dict)
    standard_error: dict[str, float | None] = field(default_factory=dict)
    interval: dict[str, tuple[float, float] | None] = field(default_factory=dict)
    scale: dict[str, str | None] = field(default_factory=dict)
    floor: dict[str, float] = field(default_factory=dict)
    strength: str | None = None
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
