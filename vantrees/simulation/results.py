"""The verb: run real protocols, and set their Bayes risk beside the bound."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError
from vantrees.base.spelling import spelt
from vantrees.simulation import catalogue, saved
from vantrees.simulation.outcomes import SUSPICIOUS, ProtocolRisk, Simulation
from vantrees.simulation.scenario import Scenario

if TYPE_CHECKING:
    import torch

    from vantrees.study.problem import Problem
    from vantrees.study.rules import Study

TRIALS = 1000
TUNED = (
    "Protocols know the model and the prior, and are tuned on synthetic data from them, never on "
    "a trial's records. Their seeded noise is for simulation, not for deployment."
)
PICKED = (
    "The best of the {} protocols is picked on the same trials, so its risk may be low by a "
    "standard error or two. Each protocol's own figure is unbiased."
)
TAKEN = "The bound is taken from {}, and is not checked again here."
BELOW = (
    "The risk of {} is over four standard errors below the bound. Run more trials. If it stays "
    "there, that protocol breaks its guarantee or the bound is not this scenario's."
)


def simulate(
    problem: "Study | storage.FilePath",
    *,
    constants: str | None = None,
    protocols: str | Callable[..., Any] | Iterable[str | Callable[..., Any]] | None = None,
    rounds: int | Iterable[int] | None = None,
    methods: str | Iterable[str] | None = None,
    truth: "Study | None" = None,
    alpha: float | None = None,
    trials: int = TRIALS,
    seed: int = 0,
    device: "str | torch.device" = "auto",
    progress: Callable[[int, int], None] | None = None,
) -> Simulation:
    """Draw theta from the bound's prior, draw records, run each protocol and average its loss.

    - `problem`: a study from a named model, or the path of a file from `save_scenario`.
    - `constants`: by default "sharp", or that file's.
    - `protocols`: by default the model's own. Each is "clipped-mean", "projection",
      "geometry-aware", "gradient-descent", "subset-selection", "noisy-histogram", or your own
      function from a federation to a tensor of estimates, trials x parameters.
    - `rounds`: one or several numbers of rounds to share the budget among. By default each protocol
      chooses.
    - `methods`: one or several server rules for gradient descent, as for `RuleStrategy`.
    - `trials`: the number of draws, which `progress` counts.

    At assumed coefficients the one protocol is "clipped-scores", and PyTorch is needed only for a
    GPU. Records are drawn at those coefficients, or from the `truth`: a study like the planned one,
    with other coefficients or populations. `alpha` is the level for the power, 0.05 by default.
    """
    trials = checks.whole("trials", trials, 2, limits.TRIALS)
    seed = checks.whole("seed", seed, 0, limits.SEED)
    if getattr(problem, "_is_assumed", False):
        from vantrees.simulation import at_assumed

        at_assumed.check_choices(protocols, rounds, methods)
        settings = constants or "sharp", truth, alpha, trials, seed, device, progress
        return at_assumed.simulated(cast("Problem", problem), *settings)
    if truth is not None or alpha is not None:
        key = spelt("alpha" if truth is None else "truth")
        raise InputError(f"{key} is for a study with [assume]. Leave it out.")
    from vantrees.simulation import running
    from vantrees.simulation.trials import Engine
    from vantrees.tensors import devices

    place = devices.chosen(device)
    scenario, origin = _scenario(problem, constants)
    wanted = catalogue.wanted(scenario, protocols, rounds, methods)
    rows = running.measured(scenario, wanted, trials, seed, Engine.on(place), progress)
    floor = scenario.lower_bound
    risks = [
        ProtocolRisk(one.name, one.method, length, scenario.protects, risk, error, risk / floor)
        for one, (length, risk, error) in zip(wanted, rows, strict=True)
    ]
    below = [
        BELOW.format(one.label)
        for one, found in zip(wanted, risks, strict=True)
        if found.risk + SUSPICIOUS * found.standard_error < floor
    ]
    picked = [PICKED.format(len(risks))] * (len(risks) > 1)
    return Simulation(
        tuple(risks),
        floor,
        scenario.strength,
        scenario.constants,
        trials,
        seed,
        place.type,
        (*scenario.assumptions, TUNED, *picked),
        (*origin, *scenario.notes, *below),
    )


def save_scenario(
    problem: "Study",
    path: storage.FilePath,
    *,
    constants: str = "sharp",
    embed_rows: bool = False,
) -> float:
    """Write what `simulate` needs as JSON at `path`, and return the lower bound in it.

    This needs no PyTorch. The file refers to a site table by its path and a fingerprint; with
    `embed_rows`, which is for public data, it holds the rows. Simulating a file that refers to no
    table needs neither python-flint nor CVXPY.
    """
    from vantrees.certificates import references
    from vantrees.simulation.preparing import scenario_of

    saved.check_path(path)
    scenario, reference = scenario_of(problem, constants), None
    if references.holds_rows(problem) and not checks.flag("embed_rows", embed_rows):
        reference = references.written(problem, path)
        if reference["table"]["path"] is None:
            raise InputError(
                f"cannot write {path}: a scenario refers to its table, and a DataFrame has no "
                "path. Give data as a file; or, for public data, pass embed_rows=True."
            )
    saved.save(scenario, path, reference)
    return scenario.lower_bound


def _scenario(problem: Any, constants: str | None) -> tuple[Scenario, list[str]]:
    if not isinstance(problem, str | os.PathLike):
        from vantrees.simulation.preparing import scenario_of

        return scenario_of(problem, "sharp" if constants is None else constants), []
    scenario, is_proved = saved.load(path := Path(problem))
    own = scenario.constants
    if (
        constants is not None
        and checks.choice("constants", constants, ("published", "sharp")) != own
    ):
        raise InputError(f"{path} holds the bound with {own} constants. Save it again for others.")
    return scenario, [] if is_proved else [TAKEN.format(path.name)]
