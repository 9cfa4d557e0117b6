"""The methods. Each has a client side that ends in a release, and a server side that reads it.

A method runs a stack of settings at once. Weights are batch x size, in float64.
"""

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import cast

import torch

from vantrees.protocols import server_rules as rules
from vantrees.protocols.releases import Release, clip_factors
from vantrees.training.clients import Cohort
from vantrees.training.linear import LinearHead
from vantrees.training.settings import Setting


class Method:
    """Clients send noisy mean gradients, and the server steps along their plain mean G."""

    vectors = 2  # that a client holds, each as long as the weights: those, and a gradient

    def __init__(self, name: str, clients: Cohort, stack: Sequence[Setting]) -> None:
        self.name, self.clients, self.stack = name, clients, stack
        self.learning_rate = self.column("learning_rate")
        self.share = 1 / clients.rounds  # of the budget, for each gradient
        self.sensitivity: float | torch.Tensor = 2 * clients.clip  # of a client's sum
        self.held = self.vectors * clients.model.size  # numbers, besides the client's records
        self.sent_once = 0  # numbers, before the first round
        self.prepare()

    def prepare(self) -> None:
        """Whatever comes before the first round."""

    def send(self, weights: torch.Tensor) -> Release:
        return self.clients.gradients(weights[:, None], self.share)

    def step(self, gradient: torch.Tensor) -> torch.Tensor:
        """From the mean of the messages to the step, before the learning rate."""
        return gradient

    def column(self, key: str) -> torch.Tensor:
        values = [[setting[key]] for setting in self.stack]
        return torch.asarray(values, dtype=torch.float64, device=self.clients.sizes.device)


class ServerRule(Method):
    def prepare(self) -> None:
        keys = [field.name for field in fields(rules.Settings) if field.name in self.stack[0]]
        self.server = rules.Server(self.name, rules.Settings(**{k: self.column(k) for k in keys}))

    def step(self, gradient: torch.Tensor) -> torch.Tensor:
        step: torch.Tensor = self.server.step(gradient)
        return step


class FedAvg(Method):
    """K local steps along u_i, each with fresh noise. A client sends (theta - y_i) / lr."""

    vectors = 3

    def prepare(self) -> None:
        self.steps = int(self.stack[0]["local_steps"])
        self.share /= self.steps
        self.correction: float | torch.Tensor = 0.0

    def send(self, weights: torch.Tensor) -> Release:
        start, rate = weights[:, None], self.learning_rate[:, None]
        moved = torch.zeros_like(start)
        for _ in range(self.steps):
            gradients = self.clients.gradients(start - rate * moved, self.share)
            moved = moved + gradients.values + self.correction
        return Release(moved, gradients.std * math.sqrt(self.steps))


class Scaffold(FedAvg):
    """Local steps along u_i - c_i + c, and then c_i+ = c_i - c + (theta - y_i) / (K lr).

    The mean c of the controls follows from the messages, so it takes no message of its own.
    """

    vectors = 4

    def send(self, weights: torch.Tensor) -> Release:
        sent = super().send(weights)
        controls = sent.values / self.steps - self.correction
        self.correction = controls.mean(dim=1, keepdim=True) - controls
        return sent


class _WithMoments(Method):
    """Curvature from the second moments of the features, clipped to Cc."""

    def prepare(self) -> None:
        self.head, self.reach = cast(LinearHead, self.clients.model), self.stack[0]["feature_clip"]
        self.held += self.head.width**2

    def moments(self) -> torch.Tensor:
        return self.head.second_moments(self.clients.tiles, len(self.clients.sizes), self.reach)

    def solved(
        self, spectrum: tuple[torch.Tensor, torch.Tensor], ridge: torch.Tensor, right: torch.Tensor
    ) -> torch.Tensor:
        """(S + ridge I)^-1 on each class's part of `right`, with no eigenvalue of S below zero.

        `right` is batch x matrices x size, and `ridge` is batch x 1.
        """
        values, vectors = spectrum
        rows = torch.unflatten(right.double(), 2, (self.head.classes, self.head.width))
        turned = torch.einsum("bmki,mij->bmkj", rows, vectors)
        turned = turned / (values.clamp(min=0)[:, None] + ridge[:, :, None, None])
        return torch.einsum("bmkj,mij->bmki", turned, vectors).flatten(2)


class FedFC(_WithMoments):
    """(S + damping I)^-1 G. Each client releases its sum of z z' once, and S is from their mean.

    |z z' - w w'|^2 = |z|^4 + |w|^4 - 2 (z.w)^2, so that release has sensitivity sqrt(2) Cc^2.
    A record that changes clients moves two sums by Cc^2 each, which comes to the same.
    """

    def prepare(self) -> None:
        super().prepare()
        share = self.stack[0]["covariance_share"]
        sent = self.clients.means(self.moments().flatten(1)[None], 2**0.5 * self.reach**2, share)
        mean = sent.mean().view(1, self.head.width, self.head.width)
        self.spectrum = torch.linalg.eigh((mean + mean.mT) / 2)
        self.damping = self.column("damping")
        self.share *= 1 - share
        self.sent_once = sent.values.shape[-1]

    def step(self, gradient: torch.Tensor) -> torch.Tensor:
        return self.solved(self.spectrum, self.damping, gradient[:, None])[:, 0]


class FedNew(_WithMoments):
    """One pass of ADMM a round toward the Newton step. This is our variant, with our own bound.

    With gamma = damping + penalty, a client sends y_i = (H_i + gamma I)^-1 v_i + noise, where
    v_i = g_i - lambda_i + penalty y is projected on the ball of radius C2, and H_i is its mean of
    z z'. Then y is the mean of the y_i, and lambda_i += penalty (y_i - y).

    Replacing a record moves v_i by at most 2 C / n_i, since projection does not expand, and H_i by
    at most Cc^2 / n_i in operator norm. As A^-1 - B^-1 = A^-1 (B - A) B^-1 and each inverse is at
    most 1 / gamma, the sum n_i gamma y_i has sensitivity 2 C + K, with K = Cc^2 C2 / gamma.

    A record that changes clients moves two such sums by C + K each, and both by sqrt(2) (C + K).
    """

    vectors = 3

    def prepare(self) -> None:
        super().prepare()
        self.spectrum = torch.linalg.eigh(self.moments() / self.clients.sizes[..., None])
        self.penalty = self.column("penalty")[:, None]
        self.radius = self.column("projection_radius")[:, None]
        self.ridge = self.column("damping")[:, None] + self.penalty
        clip, bend = self.clients.clip, self.reach**2 * self.radius / self.ridge
        self.sensitivity = 2 * clip + bend
        if self.clients.by_label:
            self.sensitivity = torch.maximum(self.sensitivity, 2**0.5 * (clip + bend))
        self.duals = self.direction = torch.zeros_like(self.ridge)

    def send(self, weights: torch.Tensor) -> Release:
        sizes = self.clients.sizes
        right = self.clients.clipped_sums(weights[:, None]) / sizes
        right = right - self.duals + self.penalty * self.direction
        right = right * clip_factors(right.norm(dim=2, keepdim=True), self.radius)
        sent = self.clients.channel.release(
            self.solved(self.spectrum, self.ridge[:, 0], right),
            self.sensitivity / (self.ridge * sizes),
            self.share,
        )
        self.direction = sent.mean()[:, None]
        self.duals = self.duals + self.penalty * (sent.values - self.direction)
        return sent


METHODS: dict[str, type[Method]] = {
    **dict.fromkeys(rules.RULES, ServerRule),
    "fedavg": FedAvg,
    "scaffold": Scaffold,
    "fedfc": FedFC,
    "fednew": FedNew,
}
