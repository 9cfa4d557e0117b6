"""A floor for each coefficient. The diagonal of K^-1 at the joint optimum is not one."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vantrees.base import limits
from vantrees.base.errors import InputError
from vantrees.bounds.bit_findings import may_cost
from vantrees.bounds.findings import SLIGHT_COST, ClientResult
from vantrees.bounds.proving import TOL, Request
from vantrees.bounds.results import Bound, _bound, check_study, lower_bound
from vantrees.display.shown import Shown
from vantrees.numerics.matrices import Diagonal
from vantrees.privacy import Constants
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.claims import Strength
from vantrees.solvers import Method
from vantrees.study.clients import Client
from vantrees.study.function_priors import FunctionPrior
from vantrees.study.losses import Target
from vantrees.study.problem import Problem
from vantrees.study.rules import Study
from vantrees.tables.audit import TableProblem

FEW_PARAMETERS = 50


class Floor(NamedTuple):
    """What may be shown of one coefficient's bound: only its strength, if it would tell a row."""

    strength: Strength
    lower_bound: float | None = None
    rmse: float | None = None
    relative_gap: float | None = None
    limit: str | None = None


class CoefficientBounds(Mapping[str, Bound], Shown):
    """A mapping from each parameter's name to its `Bound`, as if the protocol served it alone."""

    def __init__(self, bounds: Mapping[str, Bound]) -> None:
        self._bounds = dict(bounds)

    def __getitem__(self, name: str) -> Bound:
        return self._bounds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    def __repr__(self) -> str:
        return f"<CoefficientBounds: {len(self)} coefficients>"

    @property
    def _floors(self) -> dict[str, Floor]:
        return {
            name: Floor(bound.strength)
            if name in bound.problem._exposed
            else Floor(bound.strength, bound.value, bound.rmse, bound.gap, _limit(bound))
            for name, bound in self.items()
        }

    @property
    def _notes(self) -> list[str]:
        """A note that does not hold for every coefficient names its own."""
        everywhere = set.intersection(*(set(bound.notes) for bound in self.values()))
        lines = (
            line if line in everywhere else f"{name}: {line}"
            for name, bound in self.items()
            for line in bound.notes
            if line in everywhere or name not in bound.problem._exposed
        )
        return list(dict.fromkeys(lines))


def _limit(bound: Bound) -> str:
    problem = bound.problem
    if bound.value == math.inf or (isinstance(problem, TableProblem) and problem.unidentified):
        return "not identified"
    if sum(bound._shares) < 0.1:
        return "prior"
    senders = bound.clients * len(problem.clients) if bound._is_pooled else bound.clients
    pairs = zip(senders, problem.clients, strict=True)
    pays = any(c.limit == "privacy" if c.limit else _pays(bound, c, own) for c, own in pairs)
    kinds = {
        site.limit or ("bits" if site.bits is not None and may_cost(client, 1) else None)
        for site, client in zip(senders, problem.clients, strict=True)
    }
    if kinds & {"bits", "privacy and bits"}:
        return "privacy and bits" if pays or "privacy and bits" in kinds else "bits"
    return "privacy" if pays else "sample size"


def _pays(bound: Bound, site: ClientResult, client: Client) -> bool:
    """By a small site's guarantee alone: of one target it passes at most k, or n gamma in odds."""
    odds = gamma(client.privacy) * (client.n if client.privacy.unit == "record" else 1)
    return (site.budget or 0) < 1 or (bound._is_sharp and odds < 1 / SLIGHT_COST)


def alone(request: Request, name: str, time_limit: float) -> Bound:
    """What was asked of a problem, for one coefficient as the only target."""
    assert isinstance(request.study, Problem)
    study = replace(request.study, loss=Target([name]))
    return _bound(replace(request, study=study, solver="auto", time_limit=time_limit))


def lower_bound_each(
    problem: Study,
    *,
    constants: Constants = "sharp",
    solver: Method = "auto",
    scalar: bool = False,
    tol: float = TOL,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> CoefficientBounds:
    """Solve for each parameter as the only target, with weight 1.

    Of more than 50 parameters, such as an intercept for each site, only those that the loss counts
    are solved. `solver`, `scalar`, `tol` and `time_limit` are as for `lower_bound`, and apply to
    each solve.
    """
    check_study(problem)
    if not isinstance(problem, Problem) or isinstance(problem.prior, FunctionPrior):
        raise InputError(
            "this model has no coefficients to bound one by one. Ask for its whole error."
        )
    weights = problem.loss_weights
    used = weights.diagonal(problem.dim) if isinstance(weights, Diagonal) else weights.values.any(0)
    names = [problem.parameters[place] for place in np.flatnonzero(used)]
    if problem.dim <= FEW_PARAMETERS:
        names = list(problem.parameters)
    if len(names) > limits.EACH:
        raise InputError(
            f"the loss counts {len(names):,} coefficients, and each takes a solve; the limit is "
            f"{limits.EACH:,}. Name fewer as the target."
        )
    bounds = {}
    for done, name in enumerate(names):
        if progress:
            progress(f"Coefficient {done + 1} of {len(names)}")
        single = replace(problem, loss=Target([name]))
        bounds[name] = lower_bound(
            single,
            constants=constants,
            solver=solver,
            scalar=scalar,
            tol=tol,
            time_limit=time_limit,
        )
    return CoefficientBounds(bounds)
