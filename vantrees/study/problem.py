"""The description of a study: who holds what information, under which guarantee."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, cast, get_args

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.numerics.matrices import Diagonal, Factor, Matrix
from vantrees.study import score_splits
from vantrees.study.clients import Client, place_of
from vantrees.study.forms import Form
from vantrees.study.function_priors import Unseen
from vantrees.study.losses import Contrast, Loss, LossMatrix, Weights, terms
from vantrees.study.populations import Population
from vantrees.study.priors import Assumed, Box, Gaussian, Prior, PriorInformation
from vantrees.study.roster import Roster

Trust = Literal["none", "secure-aggregation", "curator"]
TRUSTS: tuple[Trust, ...] = get_args(Trust)


@dataclass(frozen=True, eq=False)
class Problem:
    """A list of `clients`, a `prior` and a `loss`: by default, the summed squared error.

    `parameters` names the parameters, or counts them where no list or matrix does; the attribute
    always holds names. `assumptions` go into the report. So do `caveats`: steps that are not
    proved, which make the bound "numerical". With a `trust` of "secure-aggregation" or "curator",
    the guarantees cover only what is made of all clients' data together, and every floor is that of
    one curator who holds all the records.
    """

    clients: Sequence[Client]
    prior: Prior
    loss: Loss | None = None
    parameters: Any = None
    _: KW_ONLY
    assumptions: Sequence[str] = ()
    caveats: Sequence[str] = ()
    trust: Trust = "none"
    prior_information: Matrix = field(init=False, repr=False)
    loss_weights: Weights = field(init=False, repr=False)
    # A site table sets these: the parameters whose error would tell a row, and the share by which
    # another machine's information may differ.
    _exposed = frozenset[str]()
    _form = cast(Form | None, None)  # for a real run, if the study was read with [assume]
    _rounding = 0.0

    def __post_init__(self) -> None:
        vars(self).update(clients=score_splits.under(self.prior, _clients(self.clients)))
        vars(self).update(trust=checks.choice("trust", self.trust, TRUSTS))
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
        if self._is_assumed or any(client.population for client in self._roster.unlike):
            self._check_populations()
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
        are_diagonal = (isinstance(client.fisher, Diagonal) for client in self.clients)
        return isinstance(self.prior_information, Diagonal) and all(are_diagonal)

    @property
    def _roster(self) -> Roster:
        return Roster.of(self.clients)

    @property
    def _is_assumed(self) -> bool:
        return isinstance(self.prior, Assumed)

    @property
    def _populations(self) -> list[Population]:
        return list(dict.fromkeys(own for client in self.clients if (own := client.population)))

    @property
    def _events(self) -> float:
        """The number that a study at assumed coefficients expects."""
        means = {population: population.mean for population in self._populations}
        return sum(c.n * c.count * means[c.population] for c in self.clients if c.population)

    def warnings(self) -> Sequence[str]:
        """What the problem's source gives cause to doubt. It joins the notes on a bound."""
        return ()

    @property
    def _terms(self) -> int:
        return terms(self.loss_weights, self.dim)

    def _check_populations(self) -> None:
        """A population holds the coefficients, so the problem cannot state others."""
        given = {} if self.prior.centre is None else self.prior.centre
        assumed = checks.per_parameter("centre", given, self.parameters, absent=0.0)
        own = self._populations
        if not (
            self._is_assumed
            and all(client.population for client in self._roster.unlike)
            and all(np.array_equal(x.coefficients, assumed[x.places]) for x in own)
            and len({(x.model, x.site_sd.tobytes(), x.places[1:].tobytes()) for x in own}) == 1
        ):
            raise InputError(
                "assumed coefficients go with the clients that were read under them. To change "
                "the coefficients or a client's information, load the study again."
            )
        vars(self).update(caveats=tuple(dict.fromkeys([*self.caveats, *own[0].caveats])))

    def _sizes(self) -> Iterator[tuple[str, int | None]]:
        sizes = [client.fisher.dim for client in self.clients]
        for size in list(dict.fromkeys(sizes))[:3]:  # one may be None, and two others disagree
            client = self.clients[index := sizes.index(size)]
            key = "factor" if isinstance(client.fisher, Factor) else "fisher or covariance"
            yield f"{place_of(index, client.name)}: {key}", size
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


def _clients(given: object) -> Roster:
    clients = given if isinstance(given, Roster) else Roster(checks.listed("clients", given))
    checks.whole("the number of entries in clients", len(clients), most=limits.CLIENTS)
    for client in clients:
        if not isinstance(client, Client):
            raise InputError(f"each of clients must be a Client; found {checks.shown(client)}.")
    return clients
