"""The records of one entry of clients, as tensors of trials x clients x n x points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from vantrees.simulation.scenario import Entry, Scenario
from vantrees.tensors.devices import Random


class Records(NamedTuple):
    """`z` has a last axis for the rank. It lacks the axes along which it does not vary, and None
    stands for the identity."""

    z: torch.Tensor | None
    y: torch.Tensor

    def predictions(self, at: torch.Tensor) -> torch.Tensor:
        """z at, for `at` of trials x rank."""
        if self.z is None:
            return at[:, None, None]
        if self.z.ndim == 3:
            return torch.einsum("nkr,br->bnk", self.z, at)[:, None]
        return (self.z.flatten(1, 3) @ at[..., None]).view(self.z.shape[:-1])

    def scores(self, residuals: torch.Tensor, view: torch.Tensor) -> torch.Tensor:
        """view z' residuals, for each record."""
        if self.z is None:
            return residuals @ view.T
        if residuals.shape[-1] == 1:
            return (self.z @ view.T)[..., 0, :] * residuals
        return torch.einsum("...kr,...k->...r", self.z, residuals) @ view.T


def draw(scenario: Scenario, entry: Entry, theta: torch.Tensor, random: Random) -> Records:
    shape = len(theta), entry.count, entry.n
    if scenario.model == "frequencies":
        ends = theta.cumsum(dim=1)[:, None, None, :-1]
        categories = (random.uniform((*shape, 1)) >= ends).sum(dim=-1, keepdim=True)
        chosen = categories == torch.arange(scenario.dim, device=random.device)
        return Records(None, chosen.to(theta.dtype))
    z = design(scenario, entry, shape, random)
    means = Records(z, theta).predictions(theta @ random.tensor(entry.factor).T)
    if scenario.model == "logistic-regression":
        return Records(
            z, (random.uniform((*shape, entry.points)) < means.sigmoid()).to(theta.dtype)
        )
    return Records(z, noise(entry, z, shape, random).add_(means))


def design(
    scenario: Scenario, entry: Entry, shape: Sequence[int], random: Random
) -> torch.Tensor | None:
    if entry.design == "identity":
        return None
    if entry.design == "table":
        return random.tensor(entry.rows)
    if entry.design == "gaussian":
        return random.normal((*shape, 1, entry.rank))
    basis = random.tensor(scenario.basis)
    frequencies, phases = basis[:, :-1], basis[:, -1]
    points = random.uniform((*shape, entry.points, frequencies.shape[1]))
    heights = ((1 + frequencies.any(dim=1).to(basis.dtype)) / entry.points).sqrt()
    return (points @ frequencies.T).sub_(phases).mul_(2 * math.pi).cos_().mul_(heights)


def noise(
    entry: Entry, z: torch.Tensor | None, shape: Sequence[int], random: Random
) -> torch.Tensor:
    """y - x theta: the measurements' noise, and a curve's deviation from the mean."""
    measured = random.normal((*shape, entry.points))
    if z is None or not entry.spread:
        return measured
    return measured + entry.spread * (z @ random.normal((*shape, entry.rank, 1)))[..., 0]
