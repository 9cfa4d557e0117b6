"""What everybody knows of a study before a record is read. The protocol is tuned on this alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from array_api_compat import array_namespace

from vantrees.base import limits
from vantrees.base.errors import InputError
from vantrees.numerics.arrays import Batch, like
from vantrees.numerics.matrices import reciprocal
from vantrees.protocols.whole import senders
from vantrees.protocols.whole.residuals import Residual
from vantrees.protocols.whole.senders import Sender
from vantrees.protocols.whole.spans import DEPENDENT
from vantrees.study import losses
from vantrees.study.problem import Problem

RIDGE = 1e-12


@dataclass(frozen=True, eq=False)
class Blueprint:
    """The coefficients are `assumed` + `basis` x, where a unit of x moves the predictors by one
    `unit` in the root mean square. The targets are `loss`' times them. A site's own x deviates by
    `deviations` times standard normals. `level` is the x that raises all predictors alike."""

    assumed: Batch
    basis: Batch
    inverse: Batch
    loss: Batch
    deviations: Batch
    level: Batch
    unit: float
    kinds: int  # of records at one site, at most, if their outcomes are left aside
    senders: Sequence[Sender]

    @classmethod
    def of(cls, problem: Problem, is_apart: bool = False) -> "Blueprint":
        _check_size(problem)
        if not (found := list(senders.of(problem, is_apart))):
            raise InputError("no client has a budget to speak of, so no estimate is unbiased.")
        records = sum(sender.records for sender in found)
        masses = np.concatenate([s.records / records * s.weights for s in found])
        unit = float(masses @ np.concatenate([sender.z.sigma for sender in found]))
        root = np.sqrt(masses)[:, None] * np.vstack([sender.z.rows for sender in found])
        scales = reciprocal(np.linalg.norm(root, axis=0))
        lengths, turns = np.linalg.svd(root * scales, full_matrices=False)[1:]
        kept = lengths > DEPENDENT * lengths[0]
        basis = unit * scales[:, None] * turns[kept].T / lengths[kept]
        assumed, site_sd = np.zeros((2, problem.dim))
        for own in problem._populations:
            assumed[own.places], site_sd[own.places] = own.coefficients, own.site_sd
        inverse = (root @ basis).T @ root / unit**2
        deviations = (inverse * site_sd)[:, site_sd > 0]
        records_of = (np.c_[s.z.rows, s.z.follow_up][own] for s in found for own, _ in s.strata)
        kinds = max(len(np.unique(each, axis=0)) for each in records_of)
        found = [replace(s, span=s.span._replace(to_x=s.span.raw @ basis)) for s in found]
        level = np.sqrt(masses) @ root @ basis / unit
        loss = losses.columns(problem.loss_weights, problem.dim)
        loss = loss[:, loss.any(axis=0)]
        _check_seen(np.where(scales > 0, scales, 1)[:, None] * loss, turns[kept])
        return cls(assumed, basis, inverse, loss, deviations, level, unit, kinds, found)

    def on(self, tensor: Callable[[object], Batch]) -> "Blueprint":
        """With arrays of another kind."""
        keys = "assumed", "basis", "inverse", "loss", "deviations", "level"
        arrays = {key: tensor(getattr(self, key)) for key in keys}
        return replace(self, **arrays, senders=[sender.on(tensor) for sender in self.senders])

    def weighted(self, weights: Sequence[Batch]) -> "Blueprint":
        """With other populations on the same rows, one for each trial."""
        pairs = zip(self.senders, weights, strict=True)
        return replace(self, senders=[replace(sender, weights=own) for sender, own in pairs])

    def information(self, theta: Batch) -> Batch:
        """One record's, on x."""
        masses = (s.records / self.records * s.weights * s.z.variances(theta) for s in self.senders)
        total = sum(s.span.information(own) for s, own in zip(self.senders, masses, strict=True))
        return total + RIDGE * like(theta, np.eye(len(self.level)))

    def variance(self, theta: Batch) -> Batch:
        """Of the targets, from one open record."""
        inverse = array_namespace(theta).linalg.inv(self.information(theta))
        return (self.targets * (inverse @ self.targets)).sum(axis=(1, 2))

    def theta(self, x: Batch) -> Batch:
        return self.assumed + x @ self.basis.T

    @property
    def model(self) -> type[Residual]:
        return self.senders[0].z.model

    @property
    def is_known(self) -> bool:
        """Whether no site has a mix of patients that could differ from the planned one."""
        return self.kinds == 1

    @property
    def has_two_arms(self) -> bool:
        """Whether a site's patients differ in nothing but one of two randomised arms."""
        populations = (group.population for sender in self.senders for group in sender.groups)
        return self.kinds == 2 and all(population.randomised for population in populations)

    @cached_property
    def targets(self) -> Batch:
        return self.basis.T @ self.loss

    @cached_property
    def records(self) -> int:
        return sum(sender.records for sender in self.senders)


def _check_seen(targets: Batch, span: Batch) -> None:
    """A target outside the rows' span would keep its assumed value, as if it had been measured."""
    unseen = np.linalg.norm(targets - span.T @ (span @ targets), axis=0)
    if (unseen > DEPENDENT**0.5 * np.linalg.norm(targets, axis=0)).any():
        raise InputError(
            "the sites that have a budget cannot tell the target from the other coefficients. "
            "If whole sites are allocated, each arm needs at least one."
        )


def _check_size(problem: Problem) -> None:
    if problem.dim > limits.PROTOCOL_COEFFICIENTS:
        raise InputError(
            f"the protocol takes at most {limits.PROTOCOL_COEFFICIENTS} coefficients; this study "
            f"has {problem.dim:,}. Use fewer covariates, or site_sd for the sites' intercepts."
        )
    if len(problem.clients) > limits.SIMULATED_CLIENTS:
        raise InputError(
            f"the protocol takes at most {limits.SIMULATED_CLIENTS} entries of clients; found "
            f"{len(problem.clients):,}. List identical clients once, with a count."
        )
