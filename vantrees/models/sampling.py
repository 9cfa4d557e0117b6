"""How a named model's records are drawn. No bound needs this, but a simulation does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.study.problem import Client

# A larger design is not kept, so that a study stays small enough to send to other processes.
LARGEST_KEPT_DESIGN = 2 * 10**6


class Rows(NamedTuple):
    """A site's complete rows, the parameter that each column belongs to, and whose each row is."""

    values: Array
    places: Sequence[int]
    people: NDArray[Any] | None
    correlation: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sampled(Client):
    """A client of a named `model`. That of a "site-table" is linear or logistic by `is_binary`."""

    model: str
    is_binary: bool = False
    rows: Rows | None = None
    density_bound: float = 1.0
    _is_small: bool = False

    def __repr__(self) -> str:
        """Without the information, which may be a small site's rows."""
        return f"<Client {self.name or self.model}: n={self.n}, count={self.count}>"


def sampled(client: Client, model: str, **details: Any) -> Sampled:
    return Sampled(**vars(client), model=model, **details)
