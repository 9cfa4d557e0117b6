"""Information that depends on theta: a client's term is the prior mean of top_k(Y' J(theta) Y).

That is not the term of the mean of J, which can be lower and would overstate the bound. So each
node of a quadrature rule becomes a client of its own, with the node's weight in its scale.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.base.rounding import rounded_up
from vantrees.numerics import matrices
from vantrees.numerics.matrices import Diagonal, Factor
from vantrees.privacy import Public
from vantrees.study.clients import Client, place_of
from vantrees.study.losses import Loss
from vantrees.study.priors import Prior
from vantrees.study.problem import Problem
from vantrees.symbolic.likelihoods import means, rules
from vantrees.symbolic.likelihoods.lines import Features
from vantrees.symbolic.likelihoods.regions import INTERIOR, centre_of, is_local, region_of
from vantrees.symbolic.likelihoods.scans import Scan

TOLERANCE = 1e-3
_FINE_TOLERANCE = 1e-6
_FEWEST_NODES, _MOST_KEPT = 16, 3000
_SAMPLES = 8192  # of a Python function, over all its axes and clients

ClientsAt = Callable[[Array], Sequence[Client]]


class Integrand(NamedTuple):
    """`stacks_at` gives each client's J at some points, and is worth calling for `most` at once."""

    features: Features
    stacks_at: Callable[[Array], Array]
    most: int
    tolerance: float = TOLERANCE


def over_prior(
    clients: ClientsAt, prior: Prior, loss: Loss | None = None, parameters: Any = None
) -> Problem:
    """The problem whose `clients` are a function from the parameter vector to a list of clients.

    Only their information may depend on the parameters. It is integrated over the `prior` by
    adaptive quadrature, so the bound is "numerical". `loss` and `parameters` are as for
    `Problem`.
    """
    if not callable(clients):
        raise InputError(f"clients must be a function of theta; found {checks.shown(clients)}.")
    centre = getattr(prior, "centre", None)
    if parameters is None and isinstance(centre, np.ndarray) and centre.ndim:
        parameters = len(centre)
    frame = Problem([Client(n=1, fisher=0, privacy=Public())], prior, loss, parameters)
    checks.whole("the number of parameters", frame.dim, most=limits.VARYING_PARAMETERS)
    found, caveat = spread(clients, prior, frame.parameters)
    return Problem(found, prior, loss, frame.parameters, caveats=[caveat])


def spread(
    clients: ClientsAt, prior: Prior, names: Sequence[str], formula: Integrand | None = None
) -> tuple[list[Client], str]:
    """The clients at all the nodes, and their caveat. A function with no `formula` is scanned."""
    centre = centre_of(prior, names)
    central = _at(clients, centre, names, None)
    if is_local(prior):
        return central, (
            f"this is the local, asymptotic value at {_place(names, centre)}. With few samples the "
            "true error can be lower."
        )
    region = region_of(prior, names)
    for corner in () if region.gaussian else region.scaled(INTERIOR).outline():
        _at(clients, corner, names, central)
    checks.whole(
        "nodes times clients", _FEWEST_NODES * len(central), most=limits.QUADRATURE_ENTRIES
    )

    def table_at(points: Array) -> Iterator[list[Client]]:
        return (_at(clients, point, names, central) for point in points)

    def stacks_of(table: Iterable[list[Client]]) -> Array:
        return np.array([[_dense(c, len(names)) for c in row] for row in table]).swapaxes(0, 1)

    def sampled(points: Array) -> Array:
        return stacks_of(table_at(points))

    def diagonals(units: Array) -> Array:
        return np.hstack(list(sampled(region.at(units)).diagonal(axis1=2, axis2=3)))

    room = limits.QUADRATURE_ENTRIES // len(central)
    features, stacks_at, most, tolerance = formula or Integrand(
        Scan(diagonals, region, _SAMPLES // max(len(central), 4)), sampled, room
    )
    # One parameter's nodes become one client, so many cost little.
    if len(names) == 1:
        tolerance = _FINE_TOLERANCE if features.axes else TOLERANCE
    rule = means.settled(rules.refined(region, features, most), stacks_at, tolerance)
    count, room = len(rule.points), min(_MOST_KEPT, room)
    rule = means.thinned(rule, room) if count > room else rule
    table = list(table_at(rule.points))
    # More information lowers the bound, so the estimated error is added.
    weights, found = rule.weights * (1 + rule.error), []
    for index, (row, stack) in enumerate(
        zip(zip(*table, strict=True), stacks_of(table), strict=True)
    ):
        found += _weighted(row, stack, weights, row[0].name or place_of(index, None), rule.points)
    return found, (
        f"the information depends on the parameters, and was integrated over the prior at "
        f"{count:,} nodes, to an estimated relative error of {rounded_up(rule.error)}."
        + " A peak between the points at which the function was sampled would be missed."
        * (not formula)
    )


def _at(
    clients: ClientsAt, theta: Array, names: Sequence[str], central: Sequence[Client] | None
) -> list[Client]:
    def fixed(found: Sequence[Client]) -> list[object]:
        return [(c.name, c.n, c.count, c.privacy, c.score_shape, c.bits) for c in found]

    with inside(f"at {_place(names, theta)}, in the prior's range"):
        found = checks.listed("the function's result", clients(np.array(theta)))
        if not found or not all(isinstance(client, Client) for client in found):
            raise InputError(f"expected a list of clients; found {checks.shown(found)}.")
        if sizes := {client.fisher.dim for client in found} - {None, len(names)}:
            raise InputError(
                f"the information has size {sizes.pop()}, but theta has {len(names)}. "
                "Name or count the parameters with `parameters`."
            )
        if central is not None and fixed(found) != fixed(central):
            raise InputError("only the clients' information may depend on theta.")
    return found


def _place(names: Sequence[str], theta: Array) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in zip(names, theta, strict=True))


def _dense(client: Client, dim: int) -> Array:
    values = client.fisher.values
    if isinstance(client.fisher, Diagonal):
        values = np.eye(dim) * values
    dense: Array = values.T @ values if isinstance(client.fisher, Factor) else values
    return client.scale * dense


def _weighted(
    row: Sequence[Client], stack: Array, weights: Array, name: str, points: Array
) -> list[Client]:
    """One client's entries. If J(theta) only changes by a factor, one at its mean is exact."""
    mean = np.einsum("n,nij->ij", weights, stack)
    shape, units = matrices.unit_diagonal(mean)
    scaled = stack * np.outer(matrices.reciprocal(units), matrices.reciprocal(units))
    factors = np.einsum("nii->n", scaled)[:, None, None] / max(shape.trace(), 1)
    if (np.abs(scaled - factors * shape) <= 1e-9 * factors).all():
        return [replace(row[0], fisher=mean, scale=1.0)]
    places = (", ".join(f"{value:.3g}" for value in point[:4]) for point in points)
    rest = ", ..." if points.shape[1] > 4 else ""
    site = row[0].site or name
    return [
        replace(
            client, scale=client.scale * weight, name=f"{name[:120]} at ({place}{rest})", site=site
        )
        for client, weight, place in zip(row, weights.tolist(), places, strict=True)
    ]
