"""What a client is promised about the whole public transcript. These records compute nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, get_args

from vantrees.base import checks
from vantrees.base.errors import InputError, inside

Adjacency = Literal["replace", "add-remove"]
Unit = Literal["record", "client"]
Constants = Literal["published", "sharp"]
CONSTANTS: tuple[Constants, ...] = get_args(Constants)


class Score(NamedTuple):
    """What is known of the tails of one observation's score, whitened by its information."""

    kind: str
    size: float | None = None

    @classmethod
    def read(cls, value: object) -> "Score":
        if isinstance(value, Score):
            return value
        if isinstance(value, str):
            return cls(checks.choice("score", value, ("gaussian", "fixed-design")))
        with inside("score"):
            entries = checks.table(value, ("radius", "fourth_moment"))
            kind = checks.one_of(entries, ("radius", "fourth_moment"))
            return cls(kind, checks.scale(kind, entries[kind]))


@dataclass(frozen=True)
class Guarantee:
    """Neighbouring data sets differ in one `unit`, which is replaced, or added or removed."""

    _: KW_ONLY
    adjacency: Adjacency = "replace"
    unit: Unit = "record"

    def __post_init__(self) -> None:
        vars(self).update(
            adjacency=checks.choice("adjacency", self.adjacency, get_args(Adjacency)),
            unit=checks.choice("unit", self.unit, get_args(Unit)),
        )
        for level in vars(self).keys() & {"rho", "epsilon", "delta", "mu", "kappa"}:
            vars(self)[level] = checks.number(level, vars(self)[level])

    @property
    def is_approximate(self) -> bool:
        """Whether delta > 0."""
        return bool(vars(self).get("delta"))

    @property
    def lacks_score(self) -> bool:
        """Whether the guarantee needs the score's tails, and has not been told them."""
        return self.is_approximate and vars(self)["score"] is None


@dataclass(frozen=True)
class ZCDP(Guarantee):
    """Zero-concentrated DP: the Renyi divergence of every order alpha is at most `rho` alpha."""

    rho: float


@dataclass(frozen=True)
class PureDP(Guarantee):
    """Pure `epsilon`-DP: P(S) <= e^epsilon Q(S), for the transcripts of neighbouring data."""

    epsilon: float


@dataclass(frozen=True)
class ApproxDP(Guarantee):
    """(`epsilon`, `delta`)-DP: P(S) <= e^epsilon Q(S) + delta.

    With delta > 0 the guarantee constrains the bound only if the score's tails are known: `score`
    is "gaussian", "fixed-design", {"radius": R} or {"fourth_moment": M}.
    """

    epsilon: float
    delta: float
    score: Score | str | Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delta >= 1:
            raise InputError(f"delta is a probability and must be below 1; found {self.delta:g}.")
        vars(self).update(score=None if self.score is None else Score.read(self.score))


@dataclass(frozen=True)
class GaussianDP(Guarantee):
    """Gaussian DP: neighbours are as hard to tell apart as N(0, 1) and N(`mu`, 1)."""

    mu: float


@dataclass(frozen=True)
class Renyi(Guarantee):
    """The Renyi divergence at each of the `orders` is at most that entry of `epsilons`."""

    orders: Sequence[float]
    epsilons: Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, least in ("orders", 1), ("epsilons", 0):
            given = checks.listed(key, getattr(self, key))
            vars(self)[key] = tuple(checks.number(f"each of {key}", x, least) for x in given)
        if not 0 < len(self.orders) == len(self.epsilons):
            raise InputError(
                f"orders has {len(self.orders)} entries and epsilons has {len(self.epsilons)}; "
                "give one epsilon for each order."
            )


@dataclass(frozen=True)
class Kappa(Guarantee):
    """A contraction constant `kappa` of your own, taken as it is under either adjacency."""

    kappa: float


@dataclass(frozen=True)
class Public(Guarantee):
    """No privacy."""
