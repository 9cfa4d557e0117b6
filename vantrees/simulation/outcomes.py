"""What a simulation found."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from vantrees.display.shown import Shown

SUSPICIOUS = 4  # standard errors below the bound
NOTABLE = 0.001  # the share of withheld intervals that a report mentions


class ProtocolRisk(NamedTuple):
    """The protocol `name` had the mean squared error `risk`, which is `ratio` times the bound.

    `standard_error` is that of the risk. `method` is the server rule. It and the number of `rounds`
    are None where they do not apply. `protects` is "records" or "responses".
    """

    name: str
    method: str | None
    rounds: int | None
    protects: str
    risk: float
    standard_error: float
    ratio: float


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Shown):
    """The mean squared error of the `protocols`, over `trials` draws from the bound's prior.

    `risk`, `standard_error` and `ratio`, to the `lower_bound`, are those of the `best`.

    At assumed coefficients, `coverage` is that of the 95% interval, and `withheld` the share of
    trials with too few data for one, which count as covered. For one target, `bias` is the mean
    error, and `power` the share that reject no effect at the level `alpha`. Else they are None.
    """

    protocols: tuple[ProtocolRisk, ...]
    lower_bound: float
    strength: str
    constants: str
    trials: int
    seed: int
    device: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    bias: float | None = None
    coverage: float | None = None
    power: float | None = None
    withheld: float | None = None
    alpha: float | None = None

    @property
    def best(self) -> ProtocolRisk:
        return min(self.protocols, key=lambda protocol: protocol.risk)

    @property
    def risk(self) -> float:
        return self.best.risk

    @property
    def standard_error(self) -> float:
        return self.best.standard_error

    @property
    def ratio(self) -> float:
        return self.best.ratio

    def __repr__(self) -> str:
        return f"<Simulation: {self.best.name} has {self.ratio:.3g} times the bound>"


class Inference(NamedTuple):
    """`risk` is the summed mean squared error, with its `standard_error`. Of several targets,
    `coverage` is the least, `withheld` the most, and `bias` and `power` are None. A worst-case
    protocol has none of those four."""

    risk: float
    standard_error: float
    bias: float | None = None
    coverage: float | None = None
    power: float | None = None
    withheld: float | None = None


def among_given(coverage: float, withheld: float) -> float:
    """The coverage of the intervals that were given. For several targets it is at least this."""
    return max(coverage - withheld, 0) / (1 - withheld)


def critical(alpha: float) -> float:
    """Of a two-sided test."""
    return -NormalDist().inv_cdf(alpha / 2)
