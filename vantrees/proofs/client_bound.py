"""What a bound on one client must give. Each kind is a file, listed in `checker.KINDS`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.matrices import Indices
from vantrees.proofs.seen import Seen
from vantrees.proofs.senders import Sender

# By a sender's row in its batch.
Chosen = Mapping[int, Sequence[float]]


class ClientBound(ABC):
    """A number D(Y) >= E|E[Y'S | T]|^2 that holds for every protocol, with D(cY) = c^2 D(Y).

    S is the sum of a sender's scores, and T is the transcript. D adds up the sender's copies.
    """

    name: str

    @abstractmethod
    def applies(self, sender: Sender) -> bool:
        """Whether the proof covers these guarantees, under `sender.rules`.

        It is asked once for all senders with one profile: see `Client._profile`.
        """

    def value(self, sender: Sender, y: Array) -> tuple[float, Array] | None:
        """D(Y) and its gradient, in floats. They guide the general solver, and prove nothing."""
        return None

    def choose(self, seen: Seen, rows: Indices) -> Chosen:
        """Any free numbers in D, such as a threshold, for the senders in these rows of the batch,
        which no solver gave any. A proof keeps them."""
        return {}

    @abstractmethod
    def enclosure(self, seen: Seen, choices: Chosen) -> Balls:
        """For each sender of the batch, a ball whose upper end is a valid D(Y). That must hold for
        any `choices`, of any length, or none: they are not trusted."""

    def available(self, seen: Seen, choices: Chosen, terms: Balls) -> Balls:
        """For reports: its `terms`, over the share of the information that privacy lets pass."""
        return seen.trace
