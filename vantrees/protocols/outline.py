"""What everybody knows of a study before a record is read. Protocols are tuned on this alone."""

import math
from dataclasses import dataclass, replace

from vantrees.base.checks import Array
from vantrees.models.laws import Law
from vantrees.models.records import Design

LEAST_LEVEL = 1e-30  # a budget below this is spent on nothing
LARGEST_EPSILON = 40  # beyond it a double cannot tell a randomised report from the truth


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry(Design):
    """`count` alike clients, each with `n` records of this design.

    Noise is calibrated to `level`: mu, or epsilon if `is_pure`. Any mechanism that is pure
    `local_epsilon`-DP meets the guarantee too. `allocation` is B, in the coordinates of z.
    """

    name: str
    n: int
    count: int
    level: float
    is_pure: bool
    local_epsilon: float
    adjacency: str
    unit: str
    allocation: Array

    @property
    def units(self) -> int:
        """How many of the things that the guarantee protects one client has."""
        return 1 if self.unit == "client" else self.n

    @property
    def steps(self) -> int:
        """The sensitivity of a sum whose terms have length at most 1."""
        return 2 if self.adjacency == "replace" else 1

    @property
    def excess_odds(self) -> float:
        """e^`local_epsilon` - 1"""
        return math.expm1(min(max(self.local_epsilon, LEAST_LEVEL), LARGEST_EPSILON))

    def pure(self) -> "Entry":
        """The same clients, held to pure `local_epsilon`-DP."""
        return replace(self, level=self.local_epsilon, is_pure=True)

    def noise(self, entries: int, share: float) -> float:
        """The standard deviation of the noise in each of a release's entries, at sensitivity 1."""
        if self.is_pure:
            return math.sqrt(entries + 1) / (self.level * share)
        return 1 / (self.level * math.sqrt(share))

    def weight(self) -> float:
        """About the share of its information that a client passes, if it sends all directions."""
        return 1 / (1 + self.rank * (self.steps * self.noise(self.rank, 1)) ** 2 / self.units)


@dataclass(frozen=True, eq=False)
class Outline:
    """The prior has the mean `centre` and the covariance `root` root'. The loss is |`loss` e|^2."""

    law: Law
    centre: Array
    root: Array
    loss: Array
    entries: tuple[Entry, ...]

    @property
    def dim(self) -> int:
        return len(self.centre)

    def by_noise(self) -> list["Outline"]:
        """Itself; and with pure noise for the entries where, on one number, that has less variance
        than Gaussian noise: 2 / epsilon^2 against 1 / mu^2."""
        entries = tuple(e.pure() if e.local_epsilon > 2**0.5 * e.level else e for e in self.entries)
        return [self] if entries == self.entries else [self, replace(self, entries=entries)]
