"""Linear regression, where only the error within a target subspace counts."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
from flint import arb, arb_mat

from vantrees import models
from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models import common
from vantrees.models.model import Reader
from vantrees.numerics import balls, matrices, singular
from vantrees.numerics.arb_balls import ArbBalls
from vantrees.numerics.matrices import Dense, Diagonal, Factor, Matrix
from vantrees.study.losses import LossMatrix
from vantrees.study.priors import Ball
from vantrees.study.problem import Problem
from vantrees.study.schema import Document
from vantrees.tables.audit import NO_OVERLAP, TableProblem

NAME = "target-prediction"
OWN_KEYS = ("subspace", "radius")
# A row with less than this share of its length outside the earlier rows adds no direction.
# Leaving a direction out can only lower the bound.
DEPENDENT = 1e-10
TILT = 2.0**-43  # (x + y)^2 <= (1 + t) x^2 + (1 + 1/t) y^2, for a factor's x and its misfit's y


class TargetPrediction(Reader):
    """Its clients are those of a linear regression, and are simulated as such."""

    def study(self, document: Document) -> Problem:
        """The submodel theta = V a, where V's columns span the subspace and |V'V - I| <= e.

        The ball |a|^2 <= R^2 / (1 + e) lies within |theta| <= R, the loss is at least (1 - e)
        times the squared error of a, and a client's information on a is V'JV.
        """
        common.refuse(document, ("prior", "loss"), "the subspace and the radius state both")
        with inside("model"):
            model = document.tables["model"]
            own = {key: x for key, x in model.items() if checks.folded(str(key)) in OWN_KEYS}
            entries = checks.table(own, OWN_KEYS, required=OWN_KEYS)
            radius = checks.scale("radius", entries["radius"])
        linear = copy(document)
        rest = {key: value for key, value in model.items() if key not in own}
        linear.tables = document.tables | {"model": rest, "prior": {"ball": radius}}
        whole = models.named("linear-regression").study(linear)
        with inside("model"):
            given = linear.matrix("subspace", entries["subspace"])
            rows = np.atleast_2d(checks.array("subspace", given))
            if not rows.any() or rows.shape[1] > limits.DENSE_PARAMETERS:
                raise InputError(
                    "subspace needs a row that is not zero, and at most "
                    f"{limits.DENSE_PARAMETERS} entries in each."
                )
        is_sized = "parameters" in document.tables or any(c.fisher.dim for c in whole.clients)
        if is_sized and rows.shape[1] != whole.dim:
            raise InputError(
                f"model: the rows of subspace have {rows.shape[1]} entries, but there are "
                f"{whole.dim} parameters."
            )
        return _restricted(whole, rows, radius)


def _restricted(whole: Problem, given: Array, radius: float) -> Problem:
    # Scaling up by powers of two changes no digit, and keeps squares from underflowing.
    rows = np.ldexp(given, np.maximum(-np.frexp(np.abs(given).max(axis=1, keepdims=True))[1], 0))
    kept = _independent(rows)
    triangle = np.linalg.qr(rows[kept].T).R
    mixing = np.linalg.inv(triangle) * np.sign(triangle.diagonal())
    with balls.precision():
        basis = balls.enclose(rows[kept].T) * balls.enclose(mixing)
        error = balls.norm(basis.transpose() * basis - balls.enclose(np.eye(len(kept))))
        inner, weight = balls.down(radius / (1 + error).sqrt()), max(balls.down(1 - error), 0)
        clients = [replace(c, fisher=_within(c.fisher, basis)) for c in whole.clients]
    loss = (
        f"The loss is the squared error within the target subspace, of dimension {len(kept)}. "
        f"The prior's ball has radius {radius:g} and lies in that subspace."
    )
    if not (names := _own_names(whole, rows[kept])):
        names = [f"target[{place}]" for place in kept]
        loss += " The direction target[i] is its row i, from 0, made orthogonal to earlier rows."
    prior, squares = Ball(inner), LossMatrix(weight)
    make: Callable[..., Problem] = Problem
    if isinstance(whole, TableProblem):
        units, blind = _blind_within(whole, balls.midpoints(basis))
        mixed = rows[:, [name in whole._exposed for name in whole.parameters]].any()
        assert whole._source
        model = {**whole._source.model, "name": NAME, "subspace": given.tolist(), "radius": radius}
        make = partial(
            TableProblem,
            audit=whole.audit,
            blind=blind,
            units=units,
            _exposed=frozenset(names if mixed else ()),
            _rounding=whole._rounding,
            _least=whole._least,
            _source=replace(whole._source, model=model, clients=clients, frame=(prior, squares)),
        )
    return make(
        clients,
        prior,
        squares,
        names,
        assumptions=[loss, *whole.assumptions],
        caveats=whole.caveats,
    )


def _blind_within(whole: TableProblem, basis: Array) -> tuple[Array, Array]:
    """The `units` and `blind` of the submodel: where the subspace meets the table's null space."""
    scaled = whole.units[:, None] * basis
    units = np.linalg.norm(scaled, axis=0)
    span, triangle = np.linalg.qr(scaled / units)
    _, seen, directions = np.linalg.svd(span - whole.blind.T @ (whole.blind @ span), False)
    return units, np.linalg.qr(np.linalg.solve(triangle, directions[seen < NO_OVERLAP].T)).Q.T


def _independent(rows: Array) -> list[int]:
    """The rows that add a direction to those before them."""
    kept, found = [], np.zeros((0, rows.shape[1]))
    for place, row in enumerate(rows):
        rest = row - found.T @ (found @ row)
        rest -= found.T @ (found @ rest)  # a second pass removes the rounding of the first
        if (length := np.linalg.norm(rest)) > DEPENDENT * np.linalg.norm(row):
            kept.append(place)
            found = np.vstack([found, rest / length])
    return kept


def _own_names(whole: Problem, rows: Array) -> list[str]:
    """The parameters' own names, if the subspace is spanned by some of them."""
    if rows.shape[1] == whole.dim and np.count_nonzero(rows) == len(rows) == (rows > 0).sum():
        return [whole.parameters[place] for place in rows.nonzero()[1]]
    return []


def _within(information: Matrix, basis: arb_mat) -> Diagonal | Dense:
    """A semidefinite matrix at or above V'JV."""
    floats = _above(_projected(information, basis))
    try:
        found = matrices.semidefinite("covariance", floats)
    except InputError:
        # Where a covariance misses the subspace, only its rounding is left, of either sign.
        eigenvalues = np.linalg.eigvalsh(floats)
        lift = 2 * abs(eigenvalues[0]) + matrices.NOISE * abs(eigenvalues[-1]) + 1 / limits.NUMBER
        found = matrices.semidefinite("covariance", floats + lift * np.eye(len(floats)))
    # The note on a rounded covariance is about the one that was given.
    raised = isinstance(information, Dense) and information.raised
    return replace(found, raised=raised) if isinstance(found, Dense) else found


def _projected(information: Matrix, basis: arb_mat) -> arb_mat:
    """V'JV, or more where J is known only by a computed factor."""
    if information.dim is None:
        return basis.transpose() * basis * arb(float(information.values))
    if isinstance(information, Factor):
        half = balls.enclose(information.values) * basis
        if information.misfit is None:
            return half.transpose() * half
        # By Cauchy-Schwarz, (sum m_j |x_j|)^2 <= k sum m_j^2 x_j^2 for k terms.
        blur = balls.diagonal_times(information.spread(information.misfit), basis)
        weight = (1 + 1 / TILT) * len(information.misfit)
        return half.transpose() * half * (1 + TILT) + blur.transpose() * blur * weight
    if isinstance(information, Dense):
        raised = singular.raised_times(information.values[None], ArbBalls.of_matrix(basis), True)
        return basis.transpose() * raised[0].matrix()
    return basis.transpose() * balls.diagonal_times(information.values, basis)


def _above(matrix: arb_mat) -> Array:
    """A matrix of floats at or above the symmetric `matrix` in the Loewner order."""
    near = balls.midpoints(matrix)
    near = (near + near.T) / 2
    errors = (matrix - balls.enclose(near)).tolist()
    for place, row in enumerate(errors):
        # What is added is diagonally dominant, and so semidefinite.
        entry = balls.up(sum(map(abs, row), arb(float(near[place, place]))))
        near[place, place] = max(entry, 1 / limits.NUMBER) if entry > 0 else entry
    return near
