"""`simulate`, for a study at assumed coefficients."""

import math
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.bounds.results import lower_bound
from vantrees.numerics.arrays import Seeded
from vantrees.protocols import whole
from vantrees.simulation import inference
from vantrees.simulation.outcomes import SUSPICIOUS, ProtocolRisk, Simulation
from vantrees.simulation.trials import Engine
from vantrees.study.problem import Problem

if TYPE_CHECKING:
    import torch

BIASED = (
    "The risk is below the floor, which is for unbiased estimates. With so little information "
    "this estimate is not one: it cannot stray as far as an unbiased one would."
)


def check_choices(protocols: object, rounds: object, methods: object) -> None:
    for name in [] if protocols is None else checks.listed("protocols", protocols):
        checks.choice("a protocol at assumed coefficients", name, [whole.NAME])
    if rounds is not None or methods is not None:
        key = spelt("methods" if rounds is None else "rounds")
        raise InputError(f"{whole.NAME} chooses its own rounds and rule. Leave out {key}.")


def simulated(
    problem: Problem,
    constants: Any,
    truth: object,
    alpha: object,
    trials: int,
    seed: int,
    device: "str | torch.device",
    progress: Callable[[int, int], None] | None,
) -> Simulation:
    level, engine = checks.probability("alpha", 0.05 if alpha is None else alpha), _engine(device)
    drawn = problem if truth is None else inference.as_planned(truth, problem)
    bound = lower_bound(drawn, constants=constants)
    if math.inf in (bound.value, truth is None or lower_bound(problem).value):
        raise InputError("no estimate of the target is unbiased. `bound` says what is missing.")
    server = inference.server_of(problem)
    found = inference.measured(server, drawn, trials, seed, engine, level, progress)
    risk, error, rounds = found.risk, found.standard_error, len(server.shares.pilots) + 1
    return Simulation(
        (ProtocolRisk(whole.NAME, None, rounds, "records", risk, error, risk / bound.value),),
        bound.value,
        bound.strength,
        bound.certificate.constants,
        trials,
        seed,
        "cuda" if engine.is_gpu else "cpu",
        (
            *bound.assumptions,
            *[inference.OTHER_TRUTH] * (truth is not None),
            *inference.assumptions(server, problem),
        ),
        (*bound.notes, *[BIASED] * (risk + SUSPICIOUS * error < bound.value)),
        found.bias,
        found.coverage,
        found.power,
        found.withheld,
        None if found.power is None else level,
    )


def _engine(device: "str | torch.device") -> Engine:
    """The CPU draws with NumPy, so a seed gives the same whether PyTorch is installed or not."""
    if device == "cpu" or (device == "auto" and not find_spec("torch")):
        return Engine(Seeded)
    from vantrees.tensors import devices

    return Engine(Seeded) if (place := devices.chosen(device)).type == "cpu" else Engine.on(place)
