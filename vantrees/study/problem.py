"""The description of a study: who holds what information, under which guarantee."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from typing import Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.numerics import matrices
from vantrees.numerics.matrices import Diagonal, Factor, Matrix
from vantrees.privacy import ApproxDP, Guarantee, Score
from vantrees.study.function_priors import Unseen
from vantrees.study.losses import Contrast, Loss, LossMatrix, Weights
from vantrees.study.priors import Box, Gaussian, Prior, PriorInformation
from vantrees.study.score_rows import SCORE_SHAPES, ScoreRows, ScoreShape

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
    To change it with `dataclasses.replace`, pass both `fisher` and `factor`, one of them None.
    """

    n: int
    privacy: Guarantee
    fisher: Any = None
    factor: InitVar[Any] = None
    scale: float = 1.0
    count: int = 1
    name: str | None = None
    site: str | None = None
    score_shape: ScoreShape = "any"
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
    def _drawn(self) -> int:
        """Its records beyond whole copies of a table's people, taken as drawn from them."""
        return 0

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
    def _drawn(self) -> int:
        people = len(self._score_rows.sizes) if self._score_rows else self._table_size
        return self.n % people if people else 0


def site_names(clients: Sequence[Client]) -> list[str]:
    return [c.site or c.name or place_of(place, None) for place, c in enumerate(clients)]


def place_of(index: int, name: object) -> str:
    """How messages refer to a client."""
    return f"client {index + 1}" + ("" if name is None else f" ({checks.shown(name)})")


@dataclass(frozen=True, eq=False)
class Problem:
    """A list of `clients`, a `prior` and a `loss`: by default, the summed squared error.

    `parameters` names the parameters, or counts them where no list or matrix does; the attribute
    always holds names. `assumptions` go into the report. So do `caveats`: steps that are not
    proved, which make the bound "numerical".
    """

    clients: Sequence[Client]
    prior: Prior
    loss: Loss | None = None
    parameters: Any = None
    _: KW_ONLY
    assumptions: Sequence[str] = ()
    caveats: Sequence[str] = ()
    prior_information: Matrix = field(init=False, repr=False)
    loss_weights: Weights = field(init=False, repr=False)
    # A site table sets these: the parameters whose error would tell a row, and the share by which
    # another machine's information may differ.
    _exposed = frozenset[str]()
    _rounding = 0.0

    def __post_init__(self) -> None:
        vars(self).update(clients=_clients(self.clients))
        if not isinstance(self.prior, Prior):
            raise InputError(
                f"prior must be a prior, such as Box(1.0); found {checks.shown(self.prior)}."
            )
        if not isinstance(self.loss, Loss | None):
            raise InputError(
                f"loss must be a loss, such as Target(['dose']); found {checks.shown(self.loss)}."
            )
        for key in ("assumptions", "caveats"):
            given = [*checks.listed(key, getattr(self, key)), *getattr(self.loss, key, ())]
            sentences = (checks.label(f"each of {key}", text, 2000) for text in given)
            vars(self)[key] = tuple(dict.fromkeys(sentences))
        names = parameter_names(self.parameters, self._sizes())
        vars(self).update(parameters=names)
        with inside("prior"):
            vars(self).update(prior_information=self.prior.information(names))
            if isinstance(self.prior, Unseen) and any(c.fisher.values.any() for c in self.clients):
                raise InputError("unseen holds only if every client has fisher = 0.")
            if self.prior.centre is not None:
                checks.per_parameter("centre", self.prior.centre, names, absent=0.0)
        with inside("loss"):
            vars(self).update(loss_weights=(self.loss or LossMatrix(1)).weights(names))
            if not self.loss_weights.values.any():
                raise InputError("it is zero whatever the error. Count at least one parameter.")

    def __repr__(self) -> str:
        return f"<Problem: {self.dim} parameters, {sum(c.count for c in self.clients)} clients>"

    @property
    def dim(self) -> int:
        """The number of parameters."""
        return len(self.parameters)

    @property
    def is_diagonal(self) -> bool:
        """Whether all information is diagonal. The loss may be anything."""
        information = [self.prior_information, *(client.fisher for client in self.clients)]
        return all(isinstance(matrix, Diagonal) for matrix in information)

    def warnings(self) -> Sequence[str]:
        """What the problem's source gives cause to doubt. It joins the notes on a bound."""
        return ()

    def _sizes(self) -> Iterator[tuple[str, int | None]]:
        for index, client in enumerate(self.clients):
            key = "factor" if isinstance(client.fisher, Factor) else "fisher or covariance"
            yield f"{place_of(index, client.name)}: {key}", client.fisher.dim
        for table, part in ("prior", self.prior), ("loss", self.loss):
            match part:
                case Box(np.ndarray(ndim=1) as given) | Contrast(np.ndarray(ndim=1) as given):
                    yield f"{table}: the list", len(given)
                case Gaussian(matrix) | PriorInformation(matrix) | LossMatrix(matrix):
                    yield f"{table}: the matrix", matrix.dim


def parameter_names(given: Any, sizes: Iterable[tuple[str, int | None]] = ()) -> tuple[str, ...]:
    """The names in `given`, or names for as many as it counts. Every size must agree with them."""
    names = None
    known = [(place, size) for place, size in sizes if size is not None]
    if isinstance(given, Iterable):
        names = [checks.label("each of parameters", n) for n in checks.listed("parameters", given)]
        if len(set(names)) < len(names):
            raise InputError(f"parameters lists {Counter(names).most_common(1)[0][0]!r} twice.")
        known.insert(0, ("parameters", len(names)))
    elif given is not None:
        known.insert(0, ("parameters", checks.whole("parameters", given)))
    source, dim = known[0] if known else ("", 1)
    checks.whole("the number of parameters", dim, most=limits.PARAMETERS)
    for place, size in known:
        if size != dim:
            raise InputError(f"{place} has size {size}, but {source} has size {dim}.")
    return tuple(names or (f"theta[{index}]" for index in range(dim)))


def _clients(given: object) -> tuple[Client, ...]:
    clients = tuple(checks.listed("clients", given))
    checks.whole("the number of entries in clients", len(clients), most=limits.CLIENTS)
    for client in clients:
        if not isinstance(client, Client):
            raise InputError(f"each of clients must be a Client; found {checks.shown(client)}.")
    return clients
