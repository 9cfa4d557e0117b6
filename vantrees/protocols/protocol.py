"""What a protocol must give: a site half and a server half, joined by requests and releases."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple, Self

from vantrees.numerics.arrays import Batch
from vantrees.protocols import PROTOCOLS
from vantrees.protocols.outline import Outline
from vantrees.protocols.releases import Release
from vantrees.protocols.site import Request, Site, SiteHalf

# Each round yields requests and is sent the releases, both by the entry's place in the outline.
# The estimates are returned at the end.
Rounds = Generator[Mapping[int, Request], Mapping[int, Release], Batch]

TYPICAL_ROUNDS = 4


class Tuning(NamedTuple):
    """The `rounds` and the server's `method` that were asked for, if any were.

    `rehearse` gives a protocol's risk on synthetic records, which costs no privacy.
    """

    rounds: int | None
    method: str | None
    rehearse: "Callable[[Protocol], float]"


class Work(NamedTuple):
    """So that a run too large is refused first: the `rounds`, the most `rehearsals`, the rounds
    `planned` for each entry, and the numbers that the server `holds` for a trial."""

    rounds: int
    rehearsals: int = 0
    planned: int = 0
    holds: int = 0


@dataclass(frozen=True, eq=False)
class Protocol(ABC):
    """A protocol gives `fits`, `site` and `server`. The rest has defaults for one round."""

    outline: Outline
    # The site half: a static method from (law, records, **public) to a vector for each record,
    # trials x clients x n x entries. Each vector must depend on its own record only.
    site: ClassVar[SiteHalf]
    takes_rounds: ClassVar[bool] = False
    takes_method: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def fits(outline: Outline) -> bool:
        """Whether it can run on such a study."""

    @abstractmethod
    def server(self, start: Batch) -> Rounds:
        """The server half. `start` is the prior's mean, trials x parameters, as the estimates are.

        `arrays.like(start, values)` makes other arrays of its kind.
        """

    @staticmethod
    def is_default(outline: Outline) -> bool:
        """Whether it runs without being named, where it fits."""
        return False

    @classmethod
    def tuned(cls, outline: Outline, tuning: Tuning) -> Self:
        return cls(outline)

    @staticmethod
    def work(outline: Outline, rounds: int | None) -> Work:
        return Work(rounds or TYPICAL_ROUNDS)

    @property
    def rounds(self) -> int:
        return 1

    def run(self, sites: Sequence[Site], start: Batch) -> Batch:
        """Carry requests and releases between the halves, within one process."""
        server = self.server(start)
        try:
            requests = next(server)
            while True:
                answers = {at: sites[at].answer(self.site, one) for at, one in requests.items()}
                requests = server.send(answers)
        except StopIteration as ended:
            return ended.value


def fitting(outline: Outline) -> dict[str, type[Protocol]]:
    """The listed protocols that can run on a study, by name, with its defaults first."""
    found: dict[str, type[Protocol]] = {}
    for name, path in PROTOCOLS:
        if (kind := resolve_name(f"{__package__}.{path}")).fits(outline):
            found.setdefault(name, kind)
    return dict(sorted(found.items(), key=lambda pair: not pair[1].is_default(outline)))
