"""How one method fared in a comparison, and whether it differs from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from vantrees.base.checks import Array
from vantrees.base.executors import Row
from vantrees.training.settings import Setting
from vantrees.training.tasks import correct
from vantrees.training.tuning import Winner

EARLY = 10  # the round that stands for early training
NEAR = 0.95  # of gd's final accuracy
LEVEL = 0.05  # of the intervals and the tests


class Difference(NamedTuple):
    """The `mean` over seeds of a paired difference, and the `margin` of its 95% interval."""

    mean: float
    margin: float


def paired(one: ArrayLike, other: ArrayLike) -> Difference:
    """Student's interval."""
    gaps = np.subtract(one, other)
    quantile = special.stdtrit(len(gaps) - 1, 1 - LEVEL / 2)
    return Difference(float(gaps.mean()), float(quantile * gaps.std(ddof=1) / len(gaps) ** 0.5))


def mcnemar(one: NDArray[np.bool], other: NDArray[np.bool]) -> float:
    """The exact two-sided p-value, from which records each of two classifiers got right."""
    wins, losses = int((one & ~other).sum()), int((other & ~one).sum())
    return min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)


def rounds_to(accuracy: Sequence[float], target: float) -> int | None:
    """The first round that reaches the target, counted from 1."""
    return next((done for done, value in enumerate(accuracy, 1) if value >= target), None)


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one `method` fared.

    - `runs`, `accuracy`: the test accuracy by seed and round, and its mean by round.
    - `over_gd`, `over_ema`: paired differences at the early round and at the last. Only the sofim
      methods have the second.
    - `mcnemar`: a p-value against gd for each seed; for gd itself, against the next seed.
    - `rounds_to_95`: the first round at 95% of gd's final accuracy, or None.
    - `diverged`: on how many seeds.
    - `validation_accuracy`: that of the best candidate. `edges` names its settings that lie in the
      outer tenth of their range, and `edge_gain` is what that gained.
    - `round_seconds`, `server_seconds`: the median round's, on the fastest seed, since other work
      on the machine can only slow a run.
    - `client_bytes`, `sent_bytes`: as in `Training`.
    """

    method: str
    runs: tuple[tuple[float, ...], ...] = field(repr=False)
    accuracy: tuple[float, ...] = field(repr=False)
    over_gd: tuple[Difference, Difference]
    over_ema: tuple[Difference, Difference] | None
    mcnemar: tuple[float, ...] = field(repr=False)
    rounds_to_95: int | None
    diverged: int
    validation_accuracy: float
    edges: tuple[str, ...]
    edge_gain: float
    round_seconds: float
    server_seconds: float
    client_bytes: float
    sent_bytes: float
    _settings: Setting = field(kw_only=True, repr=False)

    @property
    def settings(self) -> Setting:
        """The tuned settings, as keywords for `train`."""
        return dict(self._settings)

    @property
    def _significant(self) -> int:
        """The seeds on which McNemar's test tells it from gd."""
        return sum(p < LEVEL for p in self.mcnemar)


def early_round(rounds: int, tune_at: int) -> int:
    """The round that is shown beside the last. The one that was tuned for is always shown."""
    if tune_at < rounds:
        return tune_at
    return EARLY if rounds > EARLY else (rounds + 1) // 2


def outcome(
    method: str,
    choice: Winner,
    setting: Setting,
    rows: Mapping[str, Sequence[Row]],
    records: int,
    tune_at: int,
) -> Outcome:
    """`rows` has the final runs of every method, seed by seed."""

    def curves(name: str) -> Array:
        return np.array([np.divide(row["hits"][0], records) for row in rows[name]])

    def over(name: str) -> tuple[Difference, Difference]:
        theirs, early = curves(name), early_round(runs.shape[1], tune_at) - 1
        return paired(runs[:, early], theirs[:, early]), paired(runs[:, -1], theirs[:, -1])

    own, runs = rows[method], curves(method)
    accuracy = tuple(runs.mean(axis=0).tolist())
    pairs = zip(own, own[1:] if method == "gd" else rows["gd"], strict=False)
    round_seconds, server_seconds = min(row["seconds"] for row in own)
    return Outcome(
        method=method,
        runs=tuple(map(tuple, runs.tolist())),
        accuracy=accuracy,
        over_gd=over("gd"),
        over_ema=over("ema") if method.startswith("sofim") and "ema" in rows else None,
        mcnemar=tuple(mcnemar(correct(one), correct(other)) for one, other in pairs),
        rounds_to_95=rounds_to(accuracy, NEAR * curves("gd")[:, -1].mean()),
        diverged=sum(row["diverged"][0] for row in own),
        validation_accuracy=choice.accuracy,
        edges=choice.edges,
        edge_gain=choice.edge_gain,
        round_seconds=round_seconds,
        server_seconds=server_seconds,
        client_bytes=own[0]["client_bytes"],
        sent_bytes=own[0]["sent_bytes"],
        _settings=setting,
    )
