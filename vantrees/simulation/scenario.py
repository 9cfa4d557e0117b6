"""A study as a simulation needs it: plain numbers that say how to draw theta and the records."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError

MODELS = (
    "gaussian-mean",
    "linear-regression",
    "logistic-regression",
    "frequencies",
    "nonparametric-regression",
    "functional-mean",
)
PRIORS = ("box", "ball", "gaussian", "signs", "point")
DESIGNS = ("identity", "gaussian", "table", "basis")

PRECISION = 1e-13
LEAST_LEVEL = 1e-30  # a budget below this is spent on nothing


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """`count` clients, each with `n` records (x, y) of `points` rows, where x = z `factor`.

    y is x (theta + eta) + N(0, I), or has log-odds x theta, or is a category. The `design` gives z,
    with E z'z about I: the identity, a Gaussian row, a table's `rows`, or the basis at random
    points. Only a curve has a deviation eta, and `factor` eta has standard deviation `spread`.

    Noise is calibrated to `level`: mu, or epsilon if `is_pure`. Any record-by-record mechanism
    that is `local_epsilon`-DP meets the guarantee too. `allocation` is B, in the coordinates of z.
    """

    name: str
    n: int
    count: int
    level: float
    is_pure: bool
    local_epsilon: float
    adjacency: str
    unit: str
    design: str
    factor: Array
    allocation: Array
    points: int
    spread: float = 0.0
    rows: Array | None = None

    @property
    def rank(self) -> int:
        return len(self.factor)

    @property
    def units(self) -> int:
        """How many of the things that the guarantee protects one client has."""
        return 1 if self.unit == "client" else self.n

    @property
    def is_random(self) -> bool:
        return self.design in ("gaussian", "basis")

    @property
    def steps(self) -> int:
        """The sensitivity of a sum whose terms have length at most 1."""
        return 2 if self.adjacency == "replace" else 1

    def noise(self, entries: int, share: float) -> float:
        """The standard deviation of the noise in each of a release's entries, at sensitivity 1."""
        if self.is_pure:
            return math.sqrt(entries + 1) / (self.level * share)
        return 1 / (self.level * math.sqrt(share))

    def weight(self) -> float:
        """About the share of its information that a client passes, if it sends all directions."""
        return 1 / (1 + self.rank * (self.steps * self.noise(self.rank, 1)) ** 2 / self.units)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    """theta = `centre` + `scales` u, for u from the standard `prior`. The loss is |`loss` e|^2.

    Row j of `basis` is (nu, phase), for the basis function cos(2 pi (nu'u - phase)), normalised.
    """

    model: str
    lower_bound: float
    strength: str
    constants: str
    prior: str
    centre: Array
    scales: Array
    loss: Array
    entries: tuple[Entry, ...]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    basis: Array | None = None

    def __post_init__(self) -> None:
        check_size(self.dim, len(self.entries))
        check_trial(self.cells)
        # Rounding would otherwise stand in for the error, and could make it zero.
        largest = np.abs(self.loss) @ (np.abs(self.centre) + np.abs(self.scales).sum(axis=1))
        if PRECISION * largest.max() > math.sqrt(self.lower_bound):
            raise InputError(
                f"the parameters are over {1 / PRECISION:.0e} times their least error, which "
                "floating point cannot follow. Narrow the prior, or move its centre to 0."
            )
        if self.prior == "point" and not self.entries:
            raise InputError("no client has a budget to speak of, so no estimate is unbiased.")

    @property
    def dim(self) -> int:
        return len(self.centre)

    @property
    def cells(self) -> int:
        """How many numbers one trial holds at a time."""
        widths = (max(self.dim * e.points**e.is_random, e.points) for e in self.entries)
        held = sum(e.count * e.n * width for e, width in zip(self.entries, widths, strict=True))
        return held + self.dim

    @property
    def protects(self) -> str:
        """Protocols are tuned to a table's covariates, which they thereby treat as public."""
        return "responses" if any(e.design == "table" for e in self.entries) else "records"


def check_size(dim: int, entries: int) -> None:
    if dim > limits.SIMULATED_PARAMETERS:
        raise InputError(
            f"a simulation takes at most {limits.SIMULATED_PARAMETERS} parameters, categories or "
            f"basis functions; this one has {dim:,}. Simulate a smaller study."
        )
    if entries > min(limits.SIMULATED_CLIENTS, most := limits.SCENARIO_NUMBERS // dim**2):
        raise InputError(
            f"a simulation of this size takes at most {min(limits.SIMULATED_CLIENTS, most)} "
            f"entries of clients; found {entries:,}. List identical clients once, with a count."
        )


def check_trial(cells: int) -> None:
    if cells > limits.TRIAL_NUMBERS:
        raise InputError(
            f"one trial would hold {cells:.1e} numbers; the limit is {limits.TRIAL_NUMBERS:.0e}. "
            "Simulate a smaller n or count: the ratio to the bound changes slowly with count."
        )


def whitened(rows: NDArray[Any]) -> Array:
    """The nearest records x points x rank array whose z'z has mean I, where it has any extent."""
    flat = rows.reshape(-1, rows.shape[-1])
    left, lengths, right = np.linalg.svd(flat, full_matrices=False)
    kept = lengths > 1e-8 * lengths[0]
    return np.asarray(left[:, kept] @ right[kept] * math.sqrt(len(rows))).reshape(rows.shape)
