"""The verb: run real protocols, and set their Bayes risk beside the bound."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError
from vantrees.display.shown import Shown
from vantrees.simulation import catalogue, saved
from vantrees.simulation.scenario import Scenario

if TYPE_CHECKING:
    import torch

    from vantrees.study.rules import Study

TRIALS = 1000
SUSPICIOUS = 4  # standard errors below the bound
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


class ProtocolRisk(NamedTuple):
    """The protocol `name` had the mean squared error `risk`, which is `ratio` times the bound.

    `standard_error` is that of the risk. `method` is the server rule. It and the number of `rounds`
    are None where they do not apply. `protects` is "records" or "responses".
    """

    name: str
    method: str | None
    rounds: int | None
    protects: str
    risk: float
    standard_error: float
    ratio: float


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Shown):
    """The mean squared error of the `protocols`, over `trials` draws from the bound's prior.

    `risk`, `standard_error` and `ratio`, to the `lower_bound`, are those of the `best`.
    """

    protocols: tuple[ProtocolRisk, ...]
    lower_bound: float
    strength: str
    constants: str
    trials: int
    seed: int
    device: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def best(self) -> ProtocolRisk:
        return min(self.protocols, key=lambda protocol: protocol.risk)

    @property
    def risk(self) -> float:
        return self.best.risk

    @property
    def standard_error(self) -> float:
        return self.best.standard_error

    @property
    def ratio(self) -> float:
        return self.best.ratio

    def __repr__(self) -> str:
        return f"<Simulation: {self.best.name} has {self.ratio:.3g} times the bound>"


def simulate(
    problem: "Study | storage.FilePath",
    *,
    constants: str | None = None,
    protocols: str | Callable[..., Any] | Iterable[str | Callable[..., Any]] | None = None,
    rounds: int | Iterable[int] | None = None,
    methods: str | Iterable[str] | None = None,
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
    """
    from vantrees.simulation import running
    from vantrees.tensors import devices

    trials = checks.whole("trials", trials, 2, limits.TRIALS)
    seed = checks.whole("seed", seed, 0, limits.SEED)
    place = devices.chosen(device)
    scenario, origin = _scenario(problem, constants)
    wanted = catalogue.wanted(scenario, protocols, rounds, methods)
    rows = running.measured(scenario, wanted, trials, seed, place, progress)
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
