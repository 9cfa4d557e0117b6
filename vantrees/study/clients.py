"""A client: its information, its size and its guarantee."""

import math
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import InitVar, dataclass, field, replace
from typing import Any, cast

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.numerics import matrices
from vantrees.numerics.matrices import Factor
from vantrees.privacy import ApproxDP, Guarantee, Public, Score
from vantrees.study.populations import Population
from vantrees.study.score_rows import GAUSSIAN_SUM, SCORE_SHAPES, ScoreRows, ScoreShape

LEAST_PEOPLE = 11  # a site with fewer is small


@dataclass(frozen=True, eq=False, kw_only=True)
class Client:
    """`count` identical clients, each with `n` independent observations under `privacy`.

    One observation has information `scale` times `fisher`: a number (times the identity), a
    diagonal or a symmetric matrix. Or give its `factor`, rows Z such that fisher = Z'Z. It must be
    at least the true information throughout the prior's range. `name` is for reports and errors.
    Clients that name the same `site` are parts of it, which planning treats as one.
    `score_shape` says what else is known of an observation's score, which can raise a sharp floor:
    "gaussian" if all are Gaussian with one law, "gaussian-noise" if each is Gaussian given its
    covariates, "scalar-noise" if each is a fixed vector times one random number, and
    "gaussian-scalar" if that number is Gaussian.
    `bits` is the most that each client may send in all rounds together. Without `privacy` it is
    the only limit.
    To change it with `dataclasses.replace`, pass both `fisher` and `factor`, one of them None.
    """

    n: int
    privacy: Guarantee = cast(Guarantee, None)  # noqa: RUF009
    fisher: Any = None
    factor: InitVar[Any] = None
    scale: float = 1.0
    count: int = 1
    name: str | None = None
    site: str | None = None
    score_shape: ScoreShape = "any"
    bits: int | None = None
    # Whether nothing that is computed from its information may be shown.
    _is_small = False

    def __post_init__(self, factor: Any) -> None:
        given = self.name
        for key in "name", "site":
            if vars(self)[key] is not None:
                vars(self)[key] = checks.label(key, vars(self)[key])
        with nullcontext() if given is None else inside(f"client {checks.shown(given)}"):
            self._check(factor)

    def _check(self, factor: Any) -> None:
        if (self.fisher is None) == (factor is None):
            raise InputError("give the information of one observation as either fisher or factor.")
        if self.bits is not None:
            vars(self).update(bits=checks.whole("bits", self.bits, 0))
            vars(self).update(privacy=Public() if self.privacy is None else self.privacy)
        if not isinstance(self.privacy, Guarantee):
            raise InputError(
                "privacy must be a guarantee, such as ZCDP(0.01) or Public(); "
                f"found {checks.shown(self.privacy)}."
            )
        if factor is not None:
            vars(self).update(fisher=matrices.factor("factor", factor))
        elif not isinstance(self.fisher, Factor):
            vars(self).update(fisher=matrices.semidefinite("fisher", self.fisher))
        vars(self).update(
            n=checks.whole("n", self.n),
            count=checks.whole("count", self.count),
            scale=checks.number("scale", self.scale, 1 / limits.NUMBER),
            score_shape=checks.choice("score_shape", self.score_shape, SCORE_SHAPES),
        )

    @property
    def rows_of_score(self) -> ScoreRows | None:
        """The design behind `fisher`, if that is known."""
        return None

    @property
    def population(self) -> Population | None:
        """What its records are drawn from, if the coefficients are assumed."""
        return None

    @property
    def _copy_size(self) -> int:
        """The people in its table. Without a table, no record is drawn."""
        return 1

    @property
    def _drawn(self) -> int:
        """Its records beyond whole copies of a table's people, taken as drawn from them."""
        return self.n % self._copy_size

    @property
    def _rank(self) -> float:
        """At least that of its information. It counts only where all scores may have one law."""
        has_one_law = self.score_shape == "gaussian" or self.privacy.unit == "client"
        return matrices.rank_at_most(self.fisher) if has_one_law else math.inf

    @property
    def _has_gaussian_sum(self) -> bool:
        """Of its scores, given the rows that are drawn beside at least one copy of a table."""
        return self.score_shape in GAUSSIAN_SUM and self.n >= self._copy_size

    @property
    def _profile(self) -> Hashable:
        """All that decides what its limits allow it."""
        sizes = self.n, self.count, self._copy_size, self.bits
        has_rows = self.rows_of_score is not None
        is_fixed = self.population and self.population.is_fixed
        return self.privacy, *sizes, self.score_shape, has_rows, self._rank, is_fixed

    def with_score(self, score: Score) -> "Client":
        """The client with what a model knows of the score's tails, if its guarantee lacks that."""
        if isinstance(self.privacy, ApproxDP) and self.privacy.lacks_score:
            return replace(self, privacy=replace(self.privacy, score=score))
        return self


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RowsClient(Client):
    """A client that keeps the rows behind its information. With another `fisher` it has none."""

    _score_rows: ScoreRows | None = field(default=None, repr=False)
    _table_size: int | None = field(default=None, repr=False)  # in people, if no rows are kept

    @property
    def rows_of_score(self) -> ScoreRows | None:
        # With delta > 0 draws have no published budget, which for so few is worth more than rows.
        rows, is_approximate = self._score_rows, self.privacy.is_approximate
        is_few = rows and is_approximate and self._drawn and self.n < 4 * len(rows.places)
        return rows if rows and rows.fisher is self.fisher and not is_few else None

    @property
    def _copy_size(self) -> int:
        return len(self._score_rows.sizes) if self._score_rows else self._table_size or 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PopulationClient(Client):
    """A client whose records are drawn from a population. With other information it has none."""

    _population: Population
    _is_small: bool = False
    _from_table: bool = False

    @classmethod
    def of(cls, client: Client, population: Population, **more: bool) -> "PopulationClient":
        """With the name, the sizes and the guarantee of `client`."""
        own = {"fisher": population.fisher, "scale": 1.0, "score_shape": population.score_shape}
        return cls(**{**vars(client), **own, **more}, _population=population)

    def _check(self, factor: Any) -> None:
        """The checker would take either on trust, and no report would say so."""
        super()._check(factor)
        if getattr(self.privacy, "score", None):
            raise InputError("score does not apply: the model gives the score's law. Remove it.")
        if self.score_shape != self._population.score_shape:
            raise InputError("score_shape follows from the model. Leave it as it was read.")

    @property
    def population(self) -> Population | None:
        is_as_made = self.fisher is self._population.fisher and self.scale == 1
        return self._population if is_as_made else None

    def __repr__(self) -> str:
        """Without the information, which may be a small site's rows."""
        return f"<Client {self.name or self._population.model}: n={self.n}, count={self.count}>"


def site_names(clients: Sequence[Client]) -> list[str]:
    return [c.site or c.name or place_of(place, None) for place, c in enumerate(clients)]


def place_of(index: int, name: object) -> str:
    """How messages refer to a client."""
    return f"client {index + 1}" + ("" if name is None else f" ({checks.shown(name)})")
