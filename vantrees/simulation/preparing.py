"""From a study to its scenario. This needs the solver, and not PyTorch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.bounds.results import Bound, check_study, lower_bound
from vantrees.models.model import Member, Model
from vantrees.models.one_direction import Lines
from vantrees.models.records import Design
from vantrees.models.site_rows import as_simulated
from vantrees.models.table_design import coordinates
from vantrees.numerics.matrices import Diagonal
from vantrees.privacy import CONSTANTS, Kappa, Public
from vantrees.protocols.levels import Levels, levels
from vantrees.protocols.outline import LEAST_LEVEL, Entry
from vantrees.simulation import pooling
from vantrees.simulation.scenario import Scenario, check_size, check_trial
from vantrees.study import losses
from vantrees.study.bits import check_no_bits
from vantrees.study.clients import place_of, site_names
from vantrees.study.problem import Problem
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
RESIZED = (
    "Where n is no multiple of a site's size, the floor is for the very rows that are simulated. "
    "It can differ from the study's own, which is for a random sample of the site's rows."
)


def scenario_of(study: Study, constants: str) -> Scenario:
    check_study(study)
    check_no_bits(study)
    chosen = checks.choice("constants", constants, CONSTANTS)
    model, problem = _model(study), problem_of(study, Rules(chosen))
    check_size(problem.dim, len(study.clients))  # before anything of that size is made
    truth = model.truth(study, problem)
    check_size(dim := len(truth.centre), len(study.clients))
    check_trial(dim * sum(client.n * client.count for client in study.clients))
    designs = []
    for place, client in enumerate(study.clients):
        with inside(place_of(place, client.name)):
            designs.append(model.design(study, problem, place))
    drawn = as_simulated(study) if chosen == "sharp" else study
    bound = lower_bound(drawn, constants=chosen)
    if not 0 < bound.value < math.inf:
        raise InputError(f"the bound is {bound.value:g}, so no risk can be set against it.")
    senders = pooling.senders(problem, site_names(study.clients), designs)
    entries = tuple(_entries(senders.problem, senders.names, senders.designs))
    return Scenario(
        model=model.name,
        lower_bound=bound.value,
        strength=bound.strength,
        constants=chosen,
        **truth._asdict(),
        entries=entries,
        assumptions=(
            *bound.assumptions,
            *_assumptions(bound, truth.prior, entries, senders),
            *[RESIZED] * (drawn is not study),
        ),
        notes=bound.notes,
    )


def _model(study: Study) -> Model:
    if study.clients[0].population:
        raise InputError(
            "a scenario holds a study over a [prior]. Simulate one with [assume] from its own file."
        )
    if isinstance(study, Lines):
        raise InputError(
            "this model has a floor and no protocol: it is a class of laws, and does not say how "
            "records are drawn. Use bound, plan, sweep or sites."
        )
    kinds = {(type(c), c.model if isinstance(c, Member) else None) for c in study.clients}
    if len(kinds) > 1 or (model := kinds.pop()[1]) is None:
        raise InputError(
            "Fisher information does not say how records are drawn, and a likelihood has no "
            "protocol here. Simulate one named model: linear-regression with covariance = fisher "
            "and sigma = 1 has the same information."
        )
    return model


def _entries(problem: Problem, names: Sequence[str], designs: Sequence[Design]) -> Iterator[Entry]:
    """The clients that have both information and a budget."""
    met = [levels(client.privacy) for client in problem.clients]
    heard = [i for i, d in enumerate(designs) if d.rank and met[i].level >= LEAST_LEVEL]
    # The allocation is of use only where the records are drawn in the bound's own parameters.
    guide = _guide(problem, met) if heard and designs[0].factor.shape[1] == problem.dim else None
    for place in heard:
        client, factor = problem.clients[place], designs[place].factor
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
            **vars(designs[place]),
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
    root = coordinates(rows, factor)
    worth = factor * witness if witness.ndim == 1 else factor @ witness
    useful, lengths, _ = np.linalg.svd(worth, full_matrices=False)
    useful = useful[:, lengths > 1e-12 * lengths[0]]
    root = root @ useful @ useful.T
    client = guide.problem.clients[place]
    whole = coordinates(losses.columns(client.fisher, factor.shape[1]).T, factor)
    return np.asarray(root.T @ root / (client.n * client.scale * np.linalg.norm(whole, 2) ** 2))


def _assumptions(
    bound: Bound, prior: str, entries: Sequence[Entry], senders: pooling.Senders
) -> Iterator[str]:
    yield DRAWN[prior] + AVERAGED * (prior != "point")
    yield from (line for key, line in DESIGNS.items() if any(e.design == key for e in entries))
    if prior == "ball" and bound.resolution:
        yield (
            f"The function lies in the bound's submodel of {bound.resolution} basis functions, "
            "and the protocols know that."
        )
    if any(isinstance(client.privacy, Kappa) for client in bound.problem.clients):
        yield "A client that states kappa uses a mechanism with that contraction constant."
    yield from senders.assumptions
    if silent := len(senders.designs) - len(entries):
        yield f"Entries of clients with no information or no budget send nothing ({silent})."
