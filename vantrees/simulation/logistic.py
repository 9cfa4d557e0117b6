"""The geometry-aware protocol for logistic regression.

A client weighs each record by its covariates alone, so that its score stays within the clip and
keeps mean zero at the truth. The server fits the releases by Gauss-Newton, on public covariates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from vantrees.base.checks import Array
from vantrees.protocols.releases import clip_factors
from vantrees.simulation import priors, trials, views
from vantrees.simulation.calibration import public_design
from vantrees.simulation.federation import NO_CLIP, Clients, Federation
from vantrees.simulation.linear import schedules
from vantrees.simulation.scenario import Scenario

ROUNDS = (1, 2, 3)
CLIPS = (0.4, 0.8)  # times the typical length of a row; a residual is about 1/2
ITERATIONS = 6


class Equation(NamedTuple):
    """`target` = sum of `weights` times sigmoid(`offsets` + `rows` u) over the public rows, plus
    N(0, I), where u is theta in units of its prior."""

    target: torch.Tensor
    weights: torch.Tensor
    rows: torch.Tensor
    offsets: torch.Tensor


@dataclass(frozen=True, eq=False)
class Logistic:
    shares: Sequence[float]
    clip: float
    scales: Array
    designs: Sequence[Array]

    @property
    def rounds(self) -> int:
        return len(self.shares)

    def __call__(self, federation: Federation) -> torch.Tensor:
        scales = federation.tensor(self.scales)
        point = torch.zeros_like(federation.mean @ scales)
        upper = federation.tensor(np.eye(scales.shape[1])).expand(len(point), -1, -1)
        for turn in range(self.rounds):
            equations = []
            for clients, design in zip(federation.clients, self.designs, strict=True):
                entry = clients._entry
                is_whole = turn < self.rounds - 1 or entry.level == math.inf
                if len(view := np.eye(entry.rank) if is_whole else views.allocated(entry)):
                    asked = self._asked(federation, clients, design, view, point, upper, turn)
                    equations.append(asked)
            point, upper = _fitted(point, upper, equations)
        return federation.mean + point @ scales.T

    def _asked(
        self,
        federation: Federation,
        clients: Clients,
        design: Array,
        view: Array,
        point: torch.Tensor,
        upper: torch.Tensor,
        turn: int,
    ) -> Equation:
        entry, held, tensor, share = (
            clients._entry,
            clients._records,
            federation.tensor,
            self.shares[turn],
        )
        lengths = np.linalg.norm(design @ view.T, axis=2).sum(axis=1)
        clip = NO_CLIP if entry.level == math.inf else self.clip * math.sqrt(np.mean(lengths**2))
        factor, seen = tensor(entry.factor), tensor(view)
        at = (federation.mean + point @ tensor(self.scales).T) @ factor.T
        assert held.z is not None
        chances = held.predictions(at).sigmoid()
        residuals = (held.y - chances) * _weights(held.z @ seen.T, chances, clip)
        sent = clients._send(held.scores(residuals, seen), clip * (entry.n // entry.units), share)

        z = tensor(design)
        chances = torch.einsum("nkr,br->bnk", z, at).sigmoid()
        weights = (_weights(z @ seen.T, chances, clip)[..., None] * (z @ seen.T)).flatten(1, 2)
        z, chances, each = z.flatten(0, 1), chances.flatten(1), entry.n / len(design)
        rows = z @ factor @ tensor(self.scales)
        # Every round meets the same records, so their variance counts for all the budget.
        variances = (chances * (1 - chances)).clamp(min=0.02) / (share * entry.count)
        if entry.is_random:  # the public rows are only a sample
            reach = torch.linalg.solve_triangular(
                upper, factor @ tensor(self.scales), upper=True, left=False
            )
            variances += each * (reach.square().sum(dim=(1, 2)) / 16).clamp(max=0.25)[:, None]
        covariance = each * weights.mT @ (weights * variances[..., None])
        own = sent.std**2 / entry.count + 1e-9 * covariance.diagonal(dim1=1, dim2=2).mean(dim=1)
        covariance += own.reshape(-1, 1, 1) * tensor(np.eye(len(view)))
        lower = torch.linalg.cholesky_ex(covariance).L
        target = sent.mean()[..., None] + each * weights.mT @ chances[..., None]
        both = torch.cat([target, each * weights.mT], dim=2)
        both = torch.linalg.solve_triangular(lower, both, upper=False)
        return Equation(both[..., :1], both[..., 1:], rows, z @ factor @ federation.mean[0])


def _weights(rows: torch.Tensor, chances: torch.Tensor, clip: float) -> torch.Tensor:
    """What keeps a record's score within the clip, whichever its outcomes are."""
    longest = rows.norm(dim=-1) * torch.maximum(chances, 1 - chances)
    return clip_factors(longest.sum(dim=-1, keepdim=True), clip)


def _fitted(
    start: torch.Tensor, upper: torch.Tensor, equations: Sequence[Equation]
) -> tuple[torch.Tensor, torch.Tensor]:
    """The mode of N(start, (upper' upper)^-1) times the equations' likelihood, and its `upper`.

    A trial whose step makes the fit worse takes half of that step instead.
    """
    best, point, step = start, start, torch.zeros_like(start)
    least, root = torch.full_like(start[:, :1], math.inf), upper
    for _ in range(ITERATIONS):
        system = [torch.cat([upper, upper @ (start - point)[..., None]], dim=2)]
        for target, weights, rows, offsets in equations:
            chances = (offsets + point @ rows.T).sigmoid()
            slopes = (weights * (chances * (1 - chances))[:, None]) @ rows
            system.append(torch.cat([slopes, target - weights @ chances[..., None]], dim=2))
        stacked = torch.cat(system, dim=1)
        misfit = stacked[..., -1].square().sum(dim=1, keepdim=True)
        triangle = torch.linalg.qr(stacked, mode="r").R[:, : start.shape[1]]
        newton = torch.linalg.solve_triangular(triangle[..., :-1], triangle[..., -1:], upper=True)
        is_better = misfit <= least
        best, least = torch.where(is_better, point, best), torch.minimum(misfit, least)
        root = torch.where(is_better[..., None], triangle[..., :-1], root)
        step = torch.where(is_better, newton[..., 0], step / 2)
        point = best + step
    return best, root


def geometry_aware(scenario: Scenario, rounds: int | None, device: torch.device) -> Logistic:
    """With the schedule and the clip that do best in a rehearsal."""
    scales = priors.root_covariance(scenario)
    designs = [
        public_design(scenario, entry, 1 if entry.design == "table" else trials.PUBLIC_ROWS)
        for entry in scenario.entries
    ]
    candidates = [
        Logistic(shares, clip, scales, designs)
        for count in ([rounds] if rounds else ROUNDS)
        for shares in list(schedules(count))[-2:]
        for clip in CLIPS
    ]
    return min(candidates, key=lambda protocol: trials.rehearsed(scenario, protocol, device))
