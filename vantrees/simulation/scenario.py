"""A study as a simulation needs it: plain numbers that say how to draw theta and the records."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vantrees import models
from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.protocols.outline import Entry, Outline
from vantrees.simulation import priors

PRECISION = 1e-13


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    """theta = `centre` + `scales` u, for u from the standard `prior`. The loss is |`loss` e|^2."""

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

    def draw(self, trials: int, generator: np.random.Generator) -> Array:
        """theta, as trials x parameters."""
        standard = priors.draw(self.prior, self.scales.shape[1], trials, generator)
        return self.centre + standard @ self.scales.T

    @cached_property
    def outline(self) -> Outline:
        """All that a protocol is told."""
        root = self.scales * priors.deviation(self.prior, self.scales.shape[1])
        return Outline(models.law_of(self.model), self.centre, root, self.loss, self.entries)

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
