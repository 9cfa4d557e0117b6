"""A floor for each coefficient. The diagonal of K^-1 at the joint optimum is not one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from vantrees.bounds import Bound, check_study, lower_bound
from vantrees.errors import InputError
from vantrees.function_priors import FunctionPrior
from vantrees.losses import Target
from vantrees.matrices import Diagonal
from vantrees.privacy import Constants
from vantrees.problem import Problem
from vantrees.proving import TOL
from vantrees.rules import Study
from vantrees.shown import Shown
from vantrees.solvers import Method

if TYPE_CHECKING:
    from vantrees.reports.render import Report

FEW_PARAMETERS = 50
MOST_COEFFICIENTS = 2000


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

    def _report(self) -> "Report":
        from vantrees.reports.coefficients import of_coefficients

        return of_coefficients(self)


def lower_bound_each(
    problem: Study,
    *,
    constants: Constants = "published",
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
    if len(names) > MOST_COEFFICIENTS:
        raise InputError(
            f"the loss counts {len(names):,} coefficients, and each takes a solve; the limit is "
            f"{MOST_COEFFICIENTS:,}. Name fewer as the target."
        )
    bounds = {}
    for done, name in enumerate(names):
        if progress:
            progress(f"Coefficient {done + 1} of {len(names)}")
        alone = replace(problem, loss=Target([name]))
        bounds[name] = lower_bound(
            alone, constants=constants, solver=solver, scalar=scalar, tol=tol, time_limit=time_limit
        )
    return CoefficientBounds(bounds)
