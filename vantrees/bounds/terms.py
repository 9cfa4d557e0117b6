"""The terms of a loss that sums several named coefficients, each of which has its own unit."""

import math
import time

import numpy as np

from vantrees.base import limits
from vantrees.bounds import coefficients_report, findings
from vantrees.bounds.coefficients import FEW_PARAMETERS, CoefficientBounds, alone
from vantrees.bounds.results import Bound
from vantrees.display.report import Section, Table
from vantrees.numerics.matrices import Diagonal
from vantrees.study.function_priors import FunctionPrior
from vantrees.study.problem import Problem, parameter_names

SHARES = "Each coefficient's share of the sum"
NO_FLOORS = "not a floor; --each proves one for each"


def sections(bound: Bound, solve: bool = True) -> list[Section]:
    """Each term's own floor if we may `solve` and that is cheap, and else its share of the sum."""
    if len(names := _summed(bound)) < 2:
        return []
    if solve and _is_cheap(bound.problem, len(names)):
        table = coefficients_report.table(_floors(bound, names))
        return [Section("Each coefficient of the sum, as the only target", table)]
    if bound.value == math.inf:
        return []
    if not (shares := _shares(bound, names)):
        why = "withheld, to protect a small site or one person" if shares is None else "not known"
        return [Section(SHARES, [f"The shares are {why}. --each proves a floor for each."])]
    shown = sorted(shares, key=lambda name: -shares[name])[:FEW_PARAMETERS]
    which = f": the largest {len(shown)} of {len(names):,}" * (len(shown) < len(names))
    rows = [(name, f"{shares[name]:.1%}") for name in shown]
    return [Section(f"{SHARES}{which} ({NO_FLOORS})", Table(("coefficient", "share"), rows, "lr"))]


def _summed(bound: Bound) -> list[str]:
    """A family's submodel, a curve and an unnamed vector have one unit."""
    problem, weights = bound.problem, bound.problem.loss_weights
    if (
        not isinstance(weights, Diagonal)
        or problem is not bound._request.study
        or isinstance(problem.prior, FunctionPrior)
        or problem.parameters == parameter_names(problem.dim)
    ):
        return []
    return [problem.parameters[place] for place in np.flatnonzero(weights.diagonal(problem.dim))]


def _is_cheap(problem: Problem, terms: int) -> bool:
    """By size and not by the clock, so that a study always gets the same report."""
    if terms > limits.SHOWN_FLOORS or len(problem.clients) * problem.dim > limits.SHOWN_FLOORS_SIZE:
        return False
    cells = sum(rows.values.size for c in problem.clients if (rows := c.rows_of_score))
    return cells <= limits.SHOWN_FLOORS_CELLS


def _floors(bound: Bound, names: list[str]) -> CoefficientBounds:
    """They share one more time limit, as the comparisons do."""
    request = bound._request
    deadline = time.monotonic() + request.time_limit
    return CoefficientBounds(
        {name: alone(request, name, max(deadline - time.monotonic(), 0)) for name in names}
    )


def _shares(bound: Bound, names: list[str]) -> dict[str, float] | None:
    """The diagonal of C'Y, to which that of C'K^-1 C is proportional. None if it is withheld."""
    problem, witness = bound.problem, bound.certificate.witness
    if findings.would_tell_a_row(problem, None):
        return None
    assert isinstance(problem.loss_weights, Diagonal)
    weights = problem.loss_weights.diagonal(problem.dim)
    own = witness[weights > 0] if witness.ndim == 1 else witness[weights > 0].diagonal()
    errors = np.abs(own) * np.sqrt(weights[weights > 0])
    if bound.scalar or not 0 < errors.sum() < math.inf:  # the trace bound's witness is only C
        return {}
    return dict(zip(names, (errors / errors.sum()).tolist(), strict=True))
