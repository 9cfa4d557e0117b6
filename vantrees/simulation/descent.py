"""Plain private gradient descent, with any of the server's rules.

Each parameter is put in units of its pooled information, as standardising the covariates does.
Beyond that it ignores geometry: one clip for all directions, and one step size.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch

from vantrees.base.checks import Array
from vantrees.protocols.server_rules import Server, Settings
from vantrees.simulation import priors, trials
from vantrees.simulation.federation import Federation
from vantrees.simulation.scenario import Scenario

ROUNDS = 20
RATIO = 2.5  # between neighbouring clips, and neighbouring steps
MOST_REHEARSALS = 24
MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))


@dataclass(frozen=True, eq=False)
class Descent:
    """Gradients reach the rule in units of the clip. The estimate averages the later iterates."""

    method: str
    rounds: int
    is_binary: bool
    units: Array
    weights: Array
    penalty: Array
    clip: float
    step: float

    def __call__(self, federation: Federation) -> torch.Tensor:
        tensor, server = federation.tensor, Server(self.method, Settings())
        units, penalty = tensor(self.units), tensor(self.penalty)
        factors = [tensor(clients._entry.factor) for clients in federation.clients]
        point, total = torch.zeros_like(federation.mean), torch.zeros_like(federation.mean)
        averaged = (self.rounds + 1) // 2
        for turn in range(self.rounds):
            theta, gradient = federation.mean + point * units, point @ penalty
            for clients, factor, weight in zip(
                federation.clients, factors, self.weights, strict=True
            ):
                held, records = clients._records, clients.n // clients._entry.units
                means = held.predictions(theta @ factor.T)
                residuals = held.y - (means.sigmoid() if self.is_binary else means)
                scores = held.scores(residuals, (factor * units).T)
                sent = clients._send(scores, self.clip * math.sqrt(records), 1 / self.rounds)
                gradient = gradient - float(weight) * sent.values.sum(dim=1)
            point = point - self.step * server.step(gradient / self.clip)
            if turn >= self.rounds - averaged:
                total += point
        return federation.mean + total / averaged * units


def tuned(scenario: Scenario, rounds: int | None, method: str, device: torch.device) -> Descent:
    """With the clip and the step that a search on rehearsals ends at."""
    entries, is_binary = scenario.entries, scenario.model == "logistic-regression"
    variance = 0.25 if is_binary else 1.0
    weights = np.array([entry.weight() for entry in entries])
    worth = weights * [entry.count * entry.n for entry in entries]
    inverse = np.linalg.pinv(priors.root_covariance(scenario), 0)
    prior = inverse.T @ inverse / worth.sum()
    shares = variance * worth / worth.sum()
    pooled = sum(s * e.factor.T @ e.factor for s, e in zip(shares, entries, strict=True))
    units = 1 / np.sqrt(np.diag(pooled + prior))
    pooled, prior = (matrix * np.outer(units, units) for matrix in (pooled, prior))
    length = math.sqrt(np.trace(pooled))
    step = length / np.linalg.eigvalsh(pooled + prior)[-1]
    start = Descent(
        method, rounds or ROUNDS, is_binary, units, weights / worth.sum(), prior, length, step
    )

    def at(clips: int, steps: int) -> Descent:
        # A small clip shrinks the data's gradient, so the prior's shrinks with it.
        clip, penalty = length * RATIO**clips, prior * min(0.7 * RATIO**clips, 1)
        return replace(start, clip=clip, step=step * RATIO**steps, penalty=penalty)

    @cache
    def risk(place: tuple[int, int]) -> float:
        return trials.rehearsed(scenario, at(*place), device)

    place, moves = (0, 0), list(MOVES)
    while risk.cache_info().currsize < MOST_REHEARSALS:
        for move in moves:
            if risk(other := (place[0] + move[0], place[1] + move[1])) < risk(place):
                place, moves = other, [move, *MOVES]
                break
        else:
            break
    return at(*place)
