"""Protocols for the probabilities of K categories. Each takes one round.

An entry gives an unbiased estimate, and the server weighs these by their variances at the uniform
law. It shrinks toward that law, unless the value at the uniform law itself is what is measured.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from vantrees.simulation import priors
from vantrees.simulation.federation import Clients, Federation
from vantrees.simulation.scenario import LEAST_LEVEL, Scenario

LARGEST_EPSILON = 40  # beyond it a double cannot tell the report from the truth

# An unbiased estimate from one entry, and its variance along a direction of the simplex.
Estimate = tuple[torch.Tensor, float]


@dataclass(frozen=True, eq=False)
class Pooled:
    estimate: Callable[[Clients], Estimate]
    prior_precision: float
    rounds = 1

    def __call__(self, federation: Federation) -> torch.Tensor:
        total, precision = torch.zeros_like(federation.mean), self.prior_precision
        for clients in federation.clients:
            values, variance = self.estimate(clients)
            total += (values - values.mean(dim=1, keepdim=True)) / variance
            precision += 1 / variance
        return federation.mean + total / precision


def pooled(scenario: Scenario, estimate: Callable[[Clients], Estimate]) -> Pooled:
    variance = np.sum(priors.root_covariance(scenario) ** 2) / (scenario.dim - 1)
    return Pooled(estimate, float(1 / variance) if variance else 0.0)


def noisy_histogram(clients: Clients) -> Estimate:
    """Replacing a record moves the counts by sqrt(2), and adding or removing one by 1."""
    entry, chosen = clients._entry, clients._records.y
    categories = chosen.shape[-1]
    sensitivity = math.sqrt(entry.steps) * (entry.n // entry.units)
    sent = clients._channel.release(chosen.sum(dim=2), sensitivity, 1)
    noise = (sensitivity * entry.noise(categories, 1) / entry.n) ** 2
    return sent.mean() / entry.n, (1 / (categories * entry.n) + noise) / entry.count


def subset_selection(clients: Clients) -> Estimate:
    """Each protected unit reports a subset, e^epsilon times likelier if it holds the category."""
    entry, channel = clients._entry, clients._channel
    chosen = clients._records.y[:, :, : entry.units]
    categories = chosen.shape[-1]
    excess = math.expm1(min(max(entry.local_epsilon, LEAST_LEVEL), LARGEST_EPSILON))
    sizes = np.arange(1, categories)
    # The chance of the true category to be in the subset exceeds another's by this much.
    lifts = (
        sizes * (categories - sizes) * excess / ((sizes * excess + categories) * (categories - 1))
    )
    variances = sizes * (1 - sizes / categories) / (categories - 1) / lifts**2
    size = int(sizes[best := variances.argmin()])
    channel.accountant.charge(entry.level)
    included = size * (1 + excess) / (size * excess + categories)
    # The true category sorts first or last, and the others at random.
    own = torch.where(channel.random.uniform((*chosen.shape[:-1], 1)) < included, -1.0, 2.0)
    keys = torch.where(chosen > 0, own, channel.random.uniform(chosen.shape))
    reports = torch.zeros_like(keys).scatter_(-1, keys.topk(size, largest=False).indices, 1.0)
    return reports.mean(dim=(1, 2)) / lifts[best], variances[best] / (entry.count * entry.units)
