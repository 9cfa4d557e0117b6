"""Information that depends on theta: a client's term is the prior mean of top_k(Y' J(theta) Y).

That is not the term of the mean of J, which can be lower and would overstate the bound. So each
node of a quadrature rule becomes a client of its own, with the node's weight in its scale.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vantrees import checks, matrices
from vantrees.checks import Array
from vantrees.errors import InputError, inside
from vantrees.likelihoods import nodes
from vantrees.likelihoods.regions import INTERIOR, MOST_PARAMETERS, centre_of, region_of
from vantrees.losses import Loss
from vantrees.matrices import Diagonal, Factor
from vantrees.priors import Gaussian, Prior, PriorInformation
from vantrees.privacy import Public
from vantrees.problem import Client, Problem, place_of
from vantrees.rounding import rounded_up

_MOST_ENTRIES = 100_000
_TOLERANCE = 1e-3
_WORST_CHANGE = 0.05

ClientsAt = Callable[[Array], Sequence[Client]]


def over_prior(
    clients: ClientsAt, prior: Prior, loss: Loss | None = None, parameters: Any = None
) -> Problem:
    """The problem whose `clients` are a function from the parameter vector to a list of clients.

    Only their information may depend on the parameters. It is integrated over the `prior` by
    quadrature, so the bound is "numerical". `loss` and `parameters` are as for `Problem`.
    """
    if not callable(clients):
        raise InputError(f"clients must be a function of theta; found {checks.shown(clients)}.")
    centre = getattr(prior, "centre", None)
    if parameters is None and isinstance(centre, np.ndarray) and centre.ndim:
        parameters = len(centre)
    frame = Problem([Client(n=1, fisher=0, privacy=Public())], prior, loss, parameters)
    checks.whole("the number of parameters", frame.dim, most=MOST_PARAMETERS)
    found, caveat = spread(clients, prior, frame.parameters)
    return Problem(found, prior, loss, frame.parameters, caveats=[caveat])


def is_local(prior: Prior) -> bool:
    """A prior without information, but with a centre, asks for the value at that point."""
    is_flat = isinstance(prior, PriorInformation) and not prior.matrix.values.any()
    return is_flat and prior.centre is not None


def spread(clients: ClientsAt, prior: Prior, names: Sequence[str]) -> tuple[list[Client], str]:
    """The clients at all the nodes, and the caveat that goes with them."""
    centre = centre_of(prior, names)
    central = _at(clients, centre, names, None)
    if is_local(prior):
        return central, (
            f"this is the local, asymptotic value at {_place(names, centre)}. With few samples the "
            "true error can be lower."
        )
    region = region_of(prior, names)
    for corner in () if isinstance(prior, Gaussian) else region.scaled(INTERIOR).outline():
        _at(clients, corner, names, central)
    change, previous = np.inf, None
    for points, weights in nodes.rules(prior, region):
        checks.whole("nodes times clients", len(points) * len(central), most=_MOST_ENTRIES)
        table = list(zip(*(_at(clients, p, names, central) for p in points), strict=True))
        stacks = np.array([[_dense(client, len(names)) for client in row] for row in table])
        if previous is not None and (change := _change(previous, (stacks, weights))) <= _TOLERANCE:
            break
        previous = stacks, weights
    if not change <= _WORST_CHANGE:
        raise InputError(
            "prior: the mean information under it does not settle, and may be infinite. Keep the "
            "range away from where the information grows without limit."
        )
    # More information lowers the bound, so the estimated error is added.
    weights = weights * (1 + change)
    found = []
    for index, (row, stack) in enumerate(zip(table, stacks, strict=True)):
        found += _weighted(row, stack, weights, row[0].name or place_of(index, None), points)
    return found, (
        f"the information depends on the parameters, and was integrated over the prior at "
        f"{len(points):,} nodes, to an estimated relative error of {rounded_up(change)}."
    )


def _at(
    clients: ClientsAt, theta: Array, names: Sequence[str], central: Sequence[Client] | None
) -> list[Client]:
    def fixed(found: Sequence[Client]) -> list[object]:
        return [(client.name, client.n, client.count, client.privacy) for client in found]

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


def _change(*rules: tuple[Array, Array]) -> float:
    """How far two rules differ in each client's mean information and mean top_k, free of units."""
    stacks, weights = rules[-1]
    _, units = matrices.unit_diagonal(np.einsum("n,cnij->cij", weights, stacks))
    inverse = matrices.reciprocal(units)[:, None]
    summaries = []
    for stacks, weights in rules:
        scaled = stacks * inverse[..., :, None] * inverse[..., None, :]
        tops = np.linalg.eigvalsh(scaled)[..., ::-1].cumsum(axis=-1)
        shares = tops / np.arange(1, tops.shape[-1] + 1)
        summaries.append(weights @ np.dstack([scaled.reshape(*tops.shape[:2], -1), shares]))
    return float(np.abs(summaries[1] - summaries[0]).max())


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
    return [
        replace(client, scale=client.scale * weight, name=f"{name[:120]} at ({place}{rest})")
        for client, weight, place in zip(row, weights.tolist(), places, strict=True)
    ]
