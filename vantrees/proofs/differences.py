"""Whether two problems are the same one, to within another machine's rounding."""

import math
from collections.abc import Iterator

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.numerics.matrices import (
    Dense,
    Diagonal,
    Factor,
    Inverse,
    Matrix,
    are_same,
    reciprocal,
)
from vantrees.study import schema
from vantrees.study.clients import Client, place_of
from vantrees.study.problem import Problem

CLOSE = 1e-8


def differences(proved: Problem, study: Problem) -> Iterator[str]:
    """Where the study departs from the problem that was proved. The clients' order is free."""
    dim = proved.dim
    if study.trust != proved.trust:
        yield f'its trust is "{proved.trust}", and the study\'s is "{study.trust}".'
    if study.parameters != proved.parameters:
        yield "the parameters differ."
        return
    if len(study.clients) != len(proved.clients):
        yield f"it lists {len(proved.clients):,} clients, and the study {len(study.clients):,}."
        return
    for (place, theirs), (_, ours) in zip(_in_order(study), _in_order(proved), strict=True):
        for key in _of_client(ours, theirs, dim, CLOSE + 3 * study._rounding):
            yield f"{place_of(place, theirs.name)} has another {key}."
    close = CLOSE * study._is_assumed  # they may have been fitted
    if not (
        type(study.prior) is type(proved.prior)
        and _is_close(proved.prior_information, study.prior_information, dim)
        and np.allclose(_centre(proved), _centre(study), close, close)
    ):
        yield "the assumed coefficients differ." if study._is_assumed else "the prior differs."
    if not _is_close(proved.loss_weights, study.loss_weights, dim):
        yield "the loss differs."


def places(proved: Problem, study: Problem) -> dict[int, int]:
    """From each client's place in the problem that was proved to its place in the study."""
    pairs = zip(_in_order(proved), _in_order(study), strict=True)
    return {ours: theirs for (ours, _), (theirs, _) in pairs}


def _in_order(problem: Problem) -> list[tuple[int, Client]]:
    def key(pair: tuple[int, Client]) -> tuple[str, int, int, str, float]:
        c = pair[1]
        size = c.scale * float(_diagonal(c.fisher, problem.dim).sum())
        return c.name or "", c.n, c.count, repr((c.privacy, c.bits)), float(f"{size:.6g}")

    return sorted(enumerate(problem.clients), key=key)


def _of_client(ours: Client, theirs: Client, dim: int, close: float) -> Iterator[str]:
    yield from (key for key in ("name", "n", "count") if getattr(ours, key) != getattr(theirs, key))
    if not _is_same(schema.guarantee_table(ours.privacy), schema.guarantee_table(theirs.privacy)):
        yield "guarantee"
    if ours.bits != theirs.bits:
        yield "limit on bits"
    if not _is_close(ours.fisher, theirs.fisher, dim, theirs.scale / ours.scale, close):
        yield "population" if theirs.population else "information matrix"
    elif _outline(ours) != _outline(theirs):
        yield "model"
    elif not np.allclose(_fourth_moments(ours), _fourth_moments(theirs), close, 0):
        yield "population"


def _outline(client: Client) -> object:
    own = client.population
    return own and (own.model, own.site_sd.tolist(), len(own.strata))


def _fourth_moments(client: Client) -> list[Array]:
    """Populations with one information may differ in their tails, which privacy clips."""
    strata = client.population.strata if client.population else ()
    with np.errstate(over="ignore"):
        moments = [np.average(s.rows**4, axis=0, weights=s.weights) for s in strata]
    return sorted(moments, key=tuple)


def _is_same(one: object, other: object, tolerance: float = 0.0) -> bool:
    """Of a guarantee's numbers, only the score's size may have been computed."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(
            _is_same(one[key], other[key], CLOSE if key == "score" else tolerance) for key in one
        )
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=tolerance)
    return one == other


def _centre(problem: Problem) -> Array:
    given = problem.prior.centre
    return checks.per_parameter(
        "centre", np.zeros(problem.dim) if given is None else given, problem.parameters, absent=0.0
    )


def _is_close(
    one: Matrix, other: Matrix, dim: int, ratio: float = 1.0, close: float = CLOSE
) -> bool:
    """Whether one = ratio other. A factor is not unique, so they are compared on a fixed vector."""
    if ratio == 1 and are_same(one, other):
        return True
    if isinstance(one, Inverse) != isinstance(other, Inverse):
        return False
    if isinstance(one, Inverse):
        one, other = Dense(one.values), Dense(other.values)
    with np.errstate(all="ignore"):
        sizes = _diagonal(one, dim)
        if not np.allclose(sizes, ratio * _diagonal(other, dim), rtol=close, atol=0):
            return False
        units = reciprocal(np.sqrt(sizes))
        probe = units * np.cos(np.arange(dim) ** 2)
        apart = units * (one.times(probe) - ratio * other.times(probe))
    return bool(np.abs(apart).max() <= close * math.sqrt(dim))


def _diagonal(matrix: Matrix, dim: int) -> Array:
    if isinstance(matrix, Diagonal):
        return matrix.diagonal(dim)
    if isinstance(matrix, Factor):
        return matrix.spread((matrix.rows**2).sum(axis=0))
    return matrix.values.diagonal()
