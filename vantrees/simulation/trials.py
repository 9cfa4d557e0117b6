"""Trials in chunks that fit in memory, and rehearsals on data that are nobody's."""

import math
import zlib
from collections.abc import Callable, Mapping

import numpy as np
import torch

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.simulation import priors, records
from vantrees.simulation.federation import Clients, Federation, Protocol
from vantrees.simulation.scenario import Scenario
from vantrees.tensors.devices import Random

CPU = torch.device("cpu")
CPU_CHUNK, GPU_CHUNK = 2**19, 2**25  # numbers at a time; the first suits the cache
REHEARSED_CELLS, REHEARSALS = 2**19, (16, 128)
PUBLIC_SEED = 2**32  # beyond every user's, so tuning never meets a run's own data
PUBLIC_ROWS = 1024  # how many a logistic protocol holds for each trial


def stream(seed: int, purpose: str, device: torch.device) -> Random:
    """Each purpose has its own draws, so one protocol's risk does not depend on the others."""
    sequence = np.random.SeedSequence([zlib.crc32(purpose.encode()), *divmod(seed, PUBLIC_SEED)])
    return Random(int(sequence.generate_state(1)[0]), device)


def losses(
    scenario: Scenario,
    protocols: Mapping[str, Protocol],
    trials: int,
    seed: int,
    device: torch.device,
    progress: Callable[[int, int], None] | None = None,
    truth: Array | None = None,
) -> torch.Tensor:
    """Protocols x trials. All protocols meet the same data, each with a budget of its own.

    With `truth`, the parameters are fixed at it, and the bound says nothing of the result.
    """
    generator, data = np.random.default_rng(seed), stream(seed, "data", device)
    noises = {name: stream(seed, f"noise of {name}", device) for name in protocols}
    root = data.tensor(priors.root_covariance(scenario))
    centre, loss, covariance = (
        data.tensor(scenario.centre),
        data.tensor(scenario.loss),
        root @ root.T,
    )
    # Allocated once: a small tensor kept from each chunk would pin its freed memory in the heap.
    chunk, found = _chunk(scenario, device), loss.new_empty(len(protocols), trials)
    for start in range(0, trials, chunk):
        size = min(chunk, trials - start)
        drawn = (
            priors.draw(scenario, size, generator) if truth is None else np.tile(truth, (size, 1))
        )
        theta = data.tensor(drawn)
        held = [(e, records.draw(scenario, e, theta, data)) for e in scenario.entries]
        errors = []
        for name, protocol in protocols.items():
            clients = tuple(Clients(entry, kept, noises[name]) for entry, kept in held)
            with inside(f"protocol {checks.shown(name)}"), torch.no_grad():
                estimates = protocol(
                    Federation(clients, centre.repeat(size, 1), covariance.clone())
                )
                errors.append(_checked(estimates, theta) - theta)
        found[:, start : start + size] = (torch.stack(errors) @ loss.T).square().sum(dim=-1)
        if progress:
            progress(start + size, trials)
    return found


def rehearsed(scenario: Scenario, protocol: Protocol, device: torch.device) -> float:
    """The risk on a few synthetic trials. They come from the public model, so this costs no
    privacy, and are the same in every call."""
    found = losses(scenario, {"": protocol}, rehearsals(scenario), PUBLIC_SEED, device)
    return float(found.mean().nan_to_num(math.inf, math.inf))


def rehearsals(scenario: Scenario) -> int:
    return int(np.clip(REHEARSED_CELLS // scenario.cells, *REHEARSALS))


def _chunk(scenario: Scenario, device: torch.device) -> int:
    cells = scenario.cells
    if scenario.model == "logistic-regression":
        cells += (PUBLIC_ROWS + scenario.dim) * scenario.dim
    return max((GPU_CHUNK if device.type == "cuda" else CPU_CHUNK) // cells, 1)


def _checked(estimates: object, theta: torch.Tensor) -> torch.Tensor:
    if not isinstance(estimates, torch.Tensor) or estimates.shape != theta.shape:
        found = tuple(estimates.shape) if isinstance(estimates, torch.Tensor) else estimates
        raise InputError(
            f"it must return a tensor of trials x parameters, here {tuple(theta.shape)}; "
            f"found {checks.shown(found)}."
        )
    return estimates.to(theta)
