"""Training with one method."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from vantrees.base import checks, limits, storage
from vantrees.datasets import Dataset
from vantrees.display import shown
from vantrees.display.shown import Shown
from vantrees.training.federation import Conditions, Experiment
from vantrees.training.remarks import divergence, no_gain, uphill
from vantrees.training.runs import Run
from vantrees.training.scoring import told
from vantrees.training.settings import Setting, checked, completed


@dataclass(frozen=True, eq=False, repr=False)
class Training(Shown):
    """One run of a `method` under some `conditions`.

    `accuracy` is on the test set after each round, from 0 to 1, and `loss` after the last. The run
    `diverged` if that is not finite, or over ten times the loss at the start. `noise_std` is that
    of the noise on a client's clipped sum. `mu` is the Gaussian DP that each client spent on its
    `releases`. `sent_bytes` are a client's in a mean round, and `client_bytes` what it holds
    besides its records.

    If the test records were held out of a file with no test set, they are private too. Then
    `accuracy` has noise of the deviation `accuracy_std`, which is otherwise None. `loss` has noise
    as well, and counts a record for at most twenty times the loss of a guess.
    """

    method: str
    accuracy: tuple[float, ...]
    accuracy_std: tuple[float, ...] | None
    loss: float
    diverged: bool
    noise_std: float
    mu: float
    releases: int
    client_bytes: float
    sent_bytes: float
    conditions: Conditions
    notes: tuple[str, ...]
    _settings: Setting = field(kw_only=True)
    _weights: dict[str, torch.Tensor] = field(kw_only=True)

    @property
    def device(self) -> str:
        return self.conditions.device

    @property
    def rho(self) -> float:
        """The zCDP that each client spent."""
        return self.mu**2 / 2

    @property
    def settings(self) -> Setting:
        """All of the method's settings, given or not, as keywords for `train`."""
        return dict(self._settings)

    def state_dict(self) -> dict[str, torch.Tensor]:
        """The trained parameters, on the CPU. The linear head's fit a torch.nn.Linear."""
        return {name: values.clone() for name, values in self._weights.items()}

    def plot(self, path: storage.FilePath | None = None) -> shown.Drawing:
        """Draw the learning curve."""
        return shown.plot(self, path)

    def __repr__(self) -> str:
        end = "diverged" if self.diverged else f"{self.accuracy[-1]:.1%}"
        seeded = "" if self.conditions.private else ", not private"
        return f"<Training: {self.method}, {end} after {len(self.accuracy)} rounds{seeded}>"


@torch.inference_mode(False)  # in which older versions of PyTorch find a module's gradient zero
def train(
    data: storage.FilePath | Dataset = "digits",
    method: str = "gd",
    *,
    epsilon: float,
    delta: float = 1e-5,
    rounds: int = 70,
    clip: float = 10.0,
    clients: int = 20,
    dirichlet: float | None = None,
    start: str | None = None,
    model: torch.nn.Module | None = None,
    seed: int | None = None,
    device: str | torch.device = "auto",
    progress: Callable[[int, int], None] | None = None,
    warn: Callable[[str], None] | None = None,
    **settings: float | None,
) -> Training:
    """Train a classifier so that all a client sends is (`epsilon`, `delta`)-DP for each record.

    - `data`: what `load_dataset` takes. It is split evenly among the `clients`, or by class with
      the concentration `dirichlet`.
    - `method`: "gd", "ema", "sofim", "sofim-momentum", "sofim-lagged", "adam", "yogi", "fedavg",
      "scaffold", "fedfc" or "fednew".
    - `rounds`: every client takes part in each, and `progress` counts them.
    - `clip`: the largest norm of one record's gradient.
    - `start`, `model`: the classifier is a linear head that starts at "zero" (the default) or
      "random", or else a copy of a `torch.nn.Module` from features to class scores.
    - `seed`: without one, the noise comes from the system's entropy and is recorded nowhere. With
      one the run repeats, and is not private.
    - `warn`: receives what is known to be wrong before the first round, which is otherwise a Python
      warning.

    The `settings` are the method's own. One that is left out or None follows from public
    quantities, and one that the method does not use is refused.

    - `learning_rate` (all): the weights move by this times the step.
    - `beta` (ema, the sofims, adam, yogi): the decay of the momentum M = beta M + (1 - beta) G.
    - `damping` (the sofims, fedfc, fednew): the ridge of the preconditioner. sofim steps along (M
      M' + damping I)^-1 G.
    - `beta2`, `adaptivity` (adam, yogi): the decay of the squares, and what is added to their root.
    - `local_steps` (fedavg, scaffold): a client's steps in a round.
    - `feature_clip` (fedfc, fednew): the largest norm of (x, 1) in the second moments.
    - `covariance_share` (fedfc): the share of the budget for those moments.
    - `penalty`, `projection_radius` (fednew): ADMM's penalty, and the ball to project on.
    """
    seed = None if seed is None else checks.whole("seed", seed, 0, limits.SEED)
    federation = Experiment.of(
        data, epsilon=epsilon, delta=delta, rounds=rounds, clip=clip, clients=clients,
        dirichlet=dirichlet, start=start, model=model, device=device,
    )  # fmt: skip
    method, scales = federation.checked_method(method), federation.scales(seed)
    setting = completed(method, scales, checked(method, settings))
    for line in (foreseen := uphill(method, setting, scales)):
        if warn:
            warn(line)
        else:
            warnings.warn(line, stacklevel=2)
    run = Run(federation, method, [setting], seed)
    accuracy, accuracy_std, loss, diverged = told(run, run.finish(progress))
    found, spent = divergence(loss) if diverged else [], run.clients.channel.accountant
    if not (diverged or accuracy_std):
        found = no_gain("The run", accuracy[-1], federation.data)
    return Training(
        method,
        accuracy,
        accuracy_std,
        loss,
        diverged,
        run.noise_std(),
        float(spent.mu.max()),
        spent.releases,
        **run.costs(),
        conditions=federation.conditions(seed),
        notes=(*foreseen, *found, *federation.data.notes),
        _settings=setting,
        _weights=run.model.named(run.weights[0].float().cpu()),
    )
