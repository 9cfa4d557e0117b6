"""The class of protocols that a bound is about."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

from vantrees.privacy import Constants
from vantrees.privacy.budgets import budget
from vantrees.study.clients import Client
from vantrees.study.problem import Problem, Trust

Setting = Literal["federated", "curator", "no-privacy", "no-data"]


@dataclass(frozen=True)
class Rules:
    """A study's own setting is "federated", or `under` trust "curator". The others are there to
    compare it with. Without `with_bits`, every limit on bits is lifted."""

    constants: Constants = "sharp"
    setting: Setting = "federated"
    with_bits: bool = True

    def under(self, study: "Study") -> "Rules":
        """No federated floor holds for a study that trusts its server. The checker asks this."""
        is_pooled = self.setting == "federated" and is_trusting(study)
        return replace(self, setting="curator") if is_pooled else self

    @property
    def is_sharp(self) -> bool:
        """Whether there is privacy to pay for, by this project's own bounds."""
        return self.constants == "sharp" and self.setting in ("federated", "curator")

    @property
    def counts_bits(self) -> bool:
        """The paper's bound has no such limit, and a curator holds the records themselves."""
        is_apart = self.setting in ("federated", "no-privacy")
        return self.with_bits and self.constants == "sharp" and is_apart

    def budgets(self, clients: Sequence[Client], dim: int) -> list[float]:
        """Each client's k, rounded up. A curator pools the clients and adds their budgets."""
        if self.setting == "no-data":
            return [0.0] * len(clients)
        # The proof for delta > 0 whitens client by client, so it does not survive pooling.
        if self.setting == "curator" and any(c.privacy.is_approximate for c in clients):
            return [math.inf] * len(clients)
        return [self._budget(client, dim) for client in clients]

    def _budget(self, client: Client, dim: int) -> float:
        """A table's tails are those of its own design, and not of rows drawn from it."""
        if client.bits == 0 and self.counts_bits:
            return 0.0
        if self.setting == "no-privacy" or (
            self.is_sharp
            and client.privacy.is_approximate
            and client._drawn
            and client.rows_of_score
        ):
            return math.inf
        return budget(client.privacy, client.n, dim, self.constants)


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """A model with many submodels, each of which bounds its risk from below.

    Which of them gives the most depends on the budgets, so it is chosen when the bound is solved.
    """

    clients: Sequence[Client]
    _: KW_ONLY
    assumptions: Sequence[str] = ()
    caveats: Sequence[str] = ()
    trust: Trust = "none"

    @abstractmethod
    def hardest(self, rules: Rules) -> Problem:
        """The submodel with the highest bound."""

    def _of_clients(self, places: Sequence[int]) -> "Family":
        """The study of the clients at these places alone."""
        return replace(self, clients=[self.clients[place] for place in places])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Submodel(Problem):
    """A family's choice, with `notes` on the search that go into the report."""

    notes: Sequence[str] = ()


Study = Problem | Family


def problem_of(study: Study, rules: Rules) -> Problem:
    if not isinstance(study, Family):
        return study
    problem = study.hardest(rules.under(study))
    return problem if problem.trust == study.trust else replace(problem, trust=study.trust)


def is_trusting(study: Study) -> bool:
    return study.trust != "none"


def is_assumed(study: Study) -> bool:
    return isinstance(study, Problem) and study._is_assumed
