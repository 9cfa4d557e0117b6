"""What a bound on one client must give. Each kind is a file, listed in `checker.KINDS`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from flint import arb

from vantrees.base.checks import Array
from vantrees.proofs.senders import Sender
from vantrees.proofs.witnesses import Seen


class ClientBound(ABC):
    """A number D(Y) >= E|E[Y'S | T]|^2 that holds for every protocol, with D(cY) = c^2 D(Y).

    S is the sum of a sender's scores, and T is the transcript. D adds up the sender's copies.
    """

    name: str

    @abstractmethod
    def applies(self, sender: Sender) -> bool:
        """Whether the proof covers these guarantees, under `sender.rules`."""

    def value(self, sender: Sender, y: Array) -> tuple[float, Array] | None:
        """D(Y) and its gradient, in floats. They guide the general solver, and prove nothing."""
        return None

    def choose(self, sender: Sender, seen: Seen) -> Sequence[float]:
        """Any free numbers in D, such as a threshold, that no solver gave. A proof keeps them."""
        return ()

    @abstractmethod
    def enclosure(self, sender: Sender, seen: Seen, choices: Sequence[float]) -> arb:
        """Its upper end is a valid D(Y) for any `choices`, of any length: they are not trusted."""
