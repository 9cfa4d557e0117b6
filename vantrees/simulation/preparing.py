"""From a study to its scenario. This needs the solver, and not PyTorch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import helmert

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.bounds.results import Bound, check_study, lower_bound
from vantrees.models.function_class import FunctionClass
from vantrees.models.functional_mean import FunctionalMean
from vantrees.models.sampling import Sampled
from vantrees.numerics.matrices import Diagonal
from vantrees.privacy import CONSTANTS, Kappa, Public
from vantrees.simulation import designs
from vantrees.simulation.levels import Levels, levels
from vantrees.simulation.scenario import LEAST_LEVEL, Entry, Scenario, check_size, check_trial
from vantrees.study import losses
from vantrees.study.function_priors import Sobolev, Unseen
from vantrees.study.priors import Ball, Box, Gaussian
from vantrees.study.problem import Problem, place_of, site_names
from vantrees.study.rules import Rules, Study, problem_of

# Noise on a sum clipped to a squared radius of c per direction passes about n mu^2 / (4 c) of them.
CLIP_COST = 1.5
DRAWN = {
    "box": "Each trial draws the parameters from the squared-cosine prior on the box.",
    "ball": "Each trial draws the parameters from the bound's own prior on the ball or ellipsoid.",
    "gaussian": "Each trial draws the parameters from the Gaussian prior.",
    "signs": "The mean is one of two opposite functions that vanish on every grid, by a fair coin.",
    "point": "Every trial is at the uniform law, and the estimators are unbiased.",
}
AVERAGED = " A risk is the mean over those draws, not a worst case, and the floor holds for it too."
DESIGNS = {
    "gaussian": "Covariates are Gaussian, with mean zero and the stated second moments.",
    "table": "The covariates are the table's. Protocols treat them as public, and only the "
    "responses are drawn and protected.",
    "basis": "Measurement points are uniform.",
}


def scenario_of(study: Study, constants: str) -> Scenario:
    check_study(study)
    chosen = checks.choice("constants", constants, CONSTANTS)
    stated, model = _clients(study), _model(study)
    problem = problem_of(study, Rules(chosen))
    dim = problem.dim + (model == "frequencies")
    check_size(dim, len(stated))
    check_trial(dim * sum(client.n * client.count for client in stated))
    basis = None
    if isinstance(problem.prior, Sobolev):
        basis = designs.fourier_basis(problem.prior.dim, dim)
    prior, centre, scales = _prior(problem, model)
    bound = lower_bound(study, constants=chosen)
    if not 0 < bound.value < math.inf:
        raise InputError(f"the bound is {bound.value:g}, so no risk can be set against it.")
    drawn = []
    for place, client in enumerate(stated):
        with inside(place_of(place, client.name)):
            if model == "frequencies":
                drawn.append(designs.of_frequencies(problem.clients[place], dim))
            elif basis is not None:
                drawn.append(designs.of_function(client, study, place, basis))
            elif prior == "signs":
                drawn.append({"factor": np.zeros((0, 1))})
            else:
                drawn.append(designs.of_parametric(client, dim, is_centred=not centre.any()))
    entries = tuple(_entries(problem, site_names(study.clients), drawn, model))
    return Scenario(
        model=model,
        lower_bound=bound.value,
        strength=bound.strength,
        constants=chosen,
        prior=prior,
        centre=centre,
        scales=scales,
        loss=np.eye(dim) if dim > problem.dim else losses.columns(problem.loss_weights, dim).T,
        entries=entries,
        assumptions=(*bound.assumptions, *_assumptions(bound, prior, entries)),
        notes=bound.notes,
        basis=basis,
    )


def _clients(study: Study) -> list[Sampled]:
    found = [client for client in study.clients if isinstance(client, Sampled)]
    if len(found) < len(study.clients) or len({(c.model, c.is_binary) for c in found}) > 1:
        raise InputError(
            "Fisher information does not say how records are drawn, and a likelihood has no "
            "protocol here. Simulate one named model: linear-regression with covariance = fisher "
            "and sigma = 1 has the same information."
        )
    return found


def _model(study: Study) -> str:
    first = _clients(study)[0]
    if isinstance(study, FunctionClass):
        return (
            "functional-mean" if isinstance(study, FunctionalMean) else "nonparametric-regression"
        )
    if first.model == "function":
        raise InputError("this is the submodel of a function class. Simulate the study itself.")
    if first.model in ("regression", "site-table"):
        return "logistic-regression" if first.is_binary else "linear-regression"
    return first.model


def _prior(problem: Problem, model: str) -> tuple[str, Array, Array]:
    """The standard law of u, and the centre and scales of theta = centre + scales u."""
    prior, names, dim = problem.prior, problem.parameters, problem.dim
    if model == "frequencies":
        uniform, plane = np.full(dim + 1, 1 / (dim + 1)), helmert(dim + 1).T
        if isinstance(prior, Ball):
            return "ball", uniform, prior.radius * plane
        return "point", uniform, plane
    centre: Array = np.zeros(dim)
    if prior.centre is not None:
        centre = checks.per_parameter("centre", prior.centre, names, absent=0.0)
    information = problem.prior_information.values
    match prior:
        case Box(widths):
            return "box", centre, np.diag(checks.per_parameter("box", widths, names))
        case Ball(radius):
            return "ball", centre, radius * np.eye(dim)
        case Gaussian(covariance):
            return "gaussian", centre, losses.columns(covariance, dim)
        case Sobolev():  # the ellipsoid on which the ball's prior has this information
            return "ball", centre, np.diag(np.sqrt(Ball(1).information(names).values / information))
        case Unseen():
            return "signs", centre, np.eye(1) / np.sqrt(information)
    raise InputError(
        "prior: information does not say how to draw the parameters. Give a box, a ball, or "
        "gaussian, whose covariance is the inverse of the information."
    )


def _entries(
    problem: Problem, names: Sequence[str], drawn: Sequence[designs.Design], model: str
) -> Iterator[Entry]:
    """The clients that have both information and a budget."""
    met = [levels(client.privacy) for client in problem.clients]
    heard = [i for i, d in enumerate(drawn) if len(d["factor"]) and met[i].level >= LEAST_LEVEL]
    guide = _guide(problem, met) if heard and model != "frequencies" else None
    for place in heard:
        client, factor = problem.clients[place], drawn[place]["factor"]
        # A kappa is stated for a replacement, under either adjacency.
        adjacency = "replace" if isinstance(client.privacy, Kappa) else client.privacy.adjacency
        is_whole = guide is None or met[place].level == math.inf
        yield Entry(
            name=names[place],
            n=client.n,
            count=client.count,
            adjacency=adjacency,
            unit=client.privacy.unit,
            allocation=np.eye(len(factor)) if is_whole else _allocation(guide, place, factor),
            **met[place]._asdict(),
            **drawn[place],
        )


def _guide(problem: Problem, met: Sequence[Levels]) -> Bound:
    """The program again, at the budgets that clipping and noise leave of the theorem's."""
    terms = losses.columns(problem.loss_weights, problem.dim).shape[1]
    clients = []
    for client, (level, is_pure, _) in zip(problem.clients, met, strict=True):
        steps = 2 if client.privacy.adjacency == "replace" else 1
        kappa = (level / steps) ** 2 / CLIP_COST / (terms + 1 if is_pure else 1)
        privacy = Kappa(kappa, unit=client.privacy.unit) if kappa < limits.NUMBER else Public()
        clients.append(replace(client, privacy=privacy))
    return lower_bound(replace(problem, clients=clients), tol=1e-4)


def _allocation(guide: Any, place: int, factor: Array) -> Array:
    """B in the coordinates of z, without the directions that are worth nothing to the loss."""
    part, witness = guide.allocation.parts[place], guide.certificate.witness
    rows = np.diag(np.sqrt(part.values)) if isinstance(part, Diagonal) else part.values
    root = designs.coordinates(rows, factor)
    worth = factor * witness if witness.ndim == 1 else factor @ witness
    useful, lengths, _ = np.linalg.svd(worth, full_matrices=False)
    useful = useful[:, lengths > 1e-12 * lengths[0]]
    root = root @ useful @ useful.T
    client = guide.problem.clients[place]
    whole = designs.coordinates(losses.columns(client.fisher, factor.shape[1]).T, factor)
    return np.asarray(root.T @ root / (client.n * client.scale * np.linalg.norm(whole, 2) ** 2))


def _assumptions(bound: Bound, prior: str, entries: Sequence[Entry]) -> Iterator[str]:
    yield DRAWN[prior] + AVERAGED * (prior != "point")
    yield from (line for key, line in DESIGNS.items() if any(e.design == key for e in entries))
    if prior == "ball" and bound.resolution:
        yield (
            f"The function lies in the bound's submodel of {bound.resolution} basis functions, "
            "and the protocols know that."
        )
    if any(isinstance(client.privacy, Kappa) for client in bound.problem.clients):
        yield "A client that states kappa uses a mechanism with that contraction constant."
    if silent := len(bound.problem.clients) - len(entries):
        yield f"Entries of clients with no information or no budget send nothing ({silent})."
