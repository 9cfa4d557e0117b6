"""Trials in chunks that fit in memory, and rehearsals on data that are nobody's."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.numerics.arrays import Batch, Counts, like
from vantrees.protocols.protocol import Protocol, fitting
from vantrees.protocols.site import Site
from vantrees.simulation.scenario import Scenario

if TYPE_CHECKING:
    import torch

CPU_WORK, GPU_WORK = 2e11, 1e13  # numbers handled, of which one core takes about 1e8 a second
CPU_CHUNK, GPU_CHUNK = 2**19, 2**25  # numbers at a time; the first suits the cache
REHEARSED_CELLS, REHEARSALS = 2**19, (16, 128)
PUBLIC_SEED = 2**32  # beyond every user's, so tuning never meets a run's own data

# From the sites and the prior's mean to the estimates, as `Protocol.run`.
Run = Callable[[Sequence[Site], Batch], Batch]


class Engine(NamedTuple):
    """`draws` makes a source from a seed, and so decides between NumPy and a device of PyTorch."""

    draws: Callable[[int], Counts]
    is_gpu: bool = False

    def stream(self, seed: int, purpose: str) -> Counts:
        """Each purpose has its own draws, so one protocol's risk does not depend on the others."""
        words = [zlib.crc32(purpose.encode()), *divmod(seed, PUBLIC_SEED)]
        return self.draws(int(np.random.SeedSequence(words).generate_state(1)[0]))

    @classmethod
    def on(cls, device: "torch.device") -> "Engine":
        from vantrees.tensors.devices import Random

        return cls(partial(Random, device=device), device.type == "cuda")

    def check_work(self, tuning: float, per_trial: float, trials: int) -> None:
        place, most = ("cuda", GPU_WORK) if self.is_gpu else ("cpu", CPU_WORK)
        if (total := tuning + trials * per_trial) > most:
            fitting = int((most - tuning) / per_trial)
            advice = f"at most {fitting:,} trials, or " * (fitting > 1)
            raise InputError(
                f"this would handle {total:.1e} numbers; the limit on {place} is {most:.0e}. "
                f"Take {advice}fewer rounds or protocols, or a smaller n or count."
            )


def losses(
    scenario: Scenario,
    runs: Mapping[str, Run],
    trials: int,
    seed: int,
    engine: Engine,
    progress: Callable[[int, int], None] | None = None,
    truth: Array | None = None,
) -> Batch:
    """Protocols x trials. All protocols meet the same data, each with a budget of its own.

    With `truth`, the parameters are fixed at it, and the bound says nothing of the result.
    """
    generator, data = np.random.default_rng(seed), engine.stream(seed, "data")
    noises = {name: engine.stream(seed, f"noise of {name}") for name in runs}
    law, loss = scenario.outline.law, data.tensor(scenario.loss)
    # Allocated once: a small tensor kept from each chunk would pin its freed memory in the heap.
    found = array_namespace(loss).empty((len(runs), trials), dtype=loss.dtype, device=loss.device)
    for start in range(0, trials, chunk := _chunk(scenario, engine)):
        size = min(chunk, trials - start)
        drawn = scenario.draw(size, generator) if truth is None else np.tile(truth, (size, 1))
        theta = data.tensor(drawn)
        held = [(e, law.draw(e, (size, e.count, e.n), theta, data)) for e in scenario.entries]
        for row, (name, run) in enumerate(runs.items()):
            sites = [Site(entry, law, records, noises[name]) for entry, records in held]
            with inside(f"protocol {checks.shown(name)}"):
                estimates = run(sites, data.tensor(np.tile(scenario.centre, (size, 1))))
                errors = _checked(estimates, theta) - theta
            found[row, start : start + size] = ((errors @ loss.T) ** 2).sum(axis=-1)
        if progress:
            progress(start + size, trials)
    return found


def rehearsed(scenario: Scenario, engine: Engine, protocol: Protocol) -> float:
    """The risk on a few synthetic trials. They come from the public model, so this costs no
    privacy, and are the same in every call."""
    found = losses(scenario, {"": protocol.run}, rehearsals(scenario), PUBLIC_SEED, engine)
    return risk if math.isfinite(risk := float(found.mean())) else math.inf


def rehearsals(scenario: Scenario) -> int:
    return int(np.clip(REHEARSED_CELLS // scenario.cells, *REHEARSALS))


def _chunk(scenario: Scenario, engine: Engine) -> int:
    """The same whichever protocols run, so that they always meet the same data."""
    outline = scenario.outline
    held = max((kind.work(outline, None).holds for kind in fitting(outline).values()), default=0)
    return max((GPU_CHUNK if engine.is_gpu else CPU_CHUNK) // (scenario.cells + held), 1)


def _checked(estimates: Batch, theta: Batch) -> Batch:
    if not isinstance(estimates, type(theta)) or estimates.shape != theta.shape:
        found = tuple(estimates.shape) if isinstance(estimates, type(theta)) else estimates
        raise InputError(
            f"it must return a tensor of trials x parameters, here {tuple(theta.shape)}; "
            f"found {checks.shown(found)}."
        )
    return like(theta, estimates)
