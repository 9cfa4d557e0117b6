"""What is known of the law of a one-parameter score, beyond its variance."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from vantrees.numerics.matrices import Diagonal
from vantrees.study.clients import Client
from vantrees.study.priors import Prior
from vantrees.study.roster import Roster


class Split(NamedTuple):
    """At every value of the parameter, a record's score is some h + f with E f = 0, and

        E h^2 <= `kept`,  E hf <= `cross`,  E f^2 <= `square`,  E|f| <= `size`.

    As a rule h is the clipped score, and f is what the clip cuts off. It is enough that these hold
    on average over the prior, the last one for its square.
    """

    kept: float
    cross: float
    square: float
    size: float


Splits = tuple[Split, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SplitClient(Client):
    """A client with splits of the score whose information is `fisher`, before its `scale`. With
    another `fisher` it has none, nor in a problem with another `_prior`, if it names one."""

    _splits: Splits = field(repr=False)
    _information: float = field(repr=False)
    _prior: Prior | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, client: Client, information: float, splits: Iterable[Split], **changes: Any
    ) -> "SplitClient":
        """A `fisher` of one entry fits only a problem of one parameter."""
        own = {"fisher": [information], "_information": information, "_splits": tuple(splits)}
        return cls(**{**vars(client), **own, **changes})

    @property
    def _profile(self) -> Hashable:
        return super()._profile, splits_of(self), self.scale, self._prior


def under(prior: Prior, clients: Roster) -> Roster:
    """Without splits that were found for another prior, though the information may still hold."""

    def is_stale(client: Client) -> bool:
        return getattr(client, "_prior", None) not in (None, prior)

    if not any(map(is_stale, clients.unlike)):
        return clients
    none: dict[str, Any] = {"_splits": (), "_prior": None}
    return Roster(replace(c, **none) if is_stale(c) else c for c in clients)


def splits_of(client: Client) -> Splits:
    if not (isinstance(client, SplitClient) and isinstance(client.fisher, Diagonal)):
        return ()
    return client._splits if client.fisher.values.tolist() == [client._information] else ()
