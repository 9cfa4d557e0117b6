"""From plain tables to the parts of a problem."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import is_flag, setting, spelt
from vantrees.numerics import matrices
from vantrees.numerics.matrices import Factor
from vantrees.study.clients import Client, PopulationClient, RowsClient, place_of
from vantrees.study.function_priors import Sobolev, Unseen
from vantrees.study.losses import Contrast, Loss, LossMatrix, Target
from vantrees.study.priors import Assumed, Ball, Box, Gaussian, Prior, PriorInformation
from vantrees.study.problem import TRUSTS, Problem
from vantrees.study.schema import design_rows, guarantees, stored_populations, stored_splits

FORMAT = 2
REMARKS = ("assumptions", "caveats")
KEYS = (
    *("parameters", "model", "population", "prior", "assume", "loss", "privacy", "clients"),
    *("format", "drawn_from", *REMARKS),
)
CLIENT_KEYS = ("name", "n", "count", *guarantees.KEYS)
INFORMATION_KEYS = ("fisher", "factor", "misfit", "scale", "site", "score_shape", "score_rows")


def _from_table(prior: type[Prior], *keys: str) -> Callable[..., Prior]:
    """A prior whose value is a table of these keys, and perhaps of dim."""
    return lambda table, centre: prior(**checks.table(table, (*keys, "dim"), keys), centre=centre)


def _loss_factor(rows: object) -> LossMatrix:
    """The proof works on square matrices with a row for each of these."""
    factor = matrices.factor("factor", rows)
    if len(factor.values) > limits.DENSE_PARAMETERS:
        raise InputError(
            f"factor has {len(factor.values):,} rows; the limit is {limits.DENSE_PARAMETERS:,}. "
            "Give the R of its QR decomposition, or Z'Z as matrix."
        )
    return LossMatrix(factor)


PRIORS: dict[str, Callable[..., Prior]] = {
    "box": Box,
    "ball": Ball,
    "gaussian": Gaussian,
    "information": PriorInformation,
    "sobolev": _from_table(Sobolev, "smoothness", "radius"),
    "assumed": lambda values, centre: Assumed(centre=values),
    "unseen": _from_table(Unseen, "smoothness", "radius", "points"),
}
LOSSES: dict[str, Callable[[Any], Loss]] = {
    "target": Target,
    "contrast": Contrast,
    "matrix": LossMatrix,
    "factor": _loss_factor,
}
MATRIX_KEYS = ("fisher", "factor", "covariance", "gaussian", "information", "matrix")


def check_format(found: object, newest: int) -> None:
    if checks.whole("format", found) > newest:
        raise InputError(f"format {found} is newer than this release reads. Upgrade vantrees.")


class Document:
    """The tables of a problem, read part by part so that a model can supply some of the parts."""

    def __init__(self, tables: object) -> None:
        self.tables = checks.table(tables, KEYS)
        self._numbers = 0
        self.names: Sequence[str] = ()  # the parameters, for the labels in matrix files
        check_format(self.tables.get("format", FORMAT), FORMAT)
        if "prior" in self.tables and "assume" in self.tables:
            raise InputError(
                "[prior] and [assume] are alternatives; keep one. [assume] gives the standard "
                "error at the coefficients you expect, and [prior] the worst case over a range."
            )
        if "model" in self.tables and "drawn_from" in self.tables:
            raise InputError("drawn_from belongs to a certificate. Remove it.")
        with inside("privacy"):
            privacy = checks.table(self.tables.get("privacy", {}), (*guarantees.KEYS, "trust"))
            self.trust = checks.choice("trust", privacy.pop("trust", "none"), TRUSTS)
            self.default_privacy = guarantees.read_default(privacy)

    def matrix(self, key: str, value: object) -> object:
        """Where a matrix may stand. A document with files beside it also follows paths."""
        return value

    def explicit_problem(self) -> Problem:
        """The problem of a document whose clients state their own information."""
        if "drawn_from" in self.tables:
            return self._with_populations()
        clients = []
        for index in self.client_indices():
            with self.client_table(index, (*INFORMATION_KEYS, stored_splits.KEY)) as entries:
                rows, splits = entries.pop("score_rows", None), entries.pop(stored_splits.KEY, None)
                if (misfit := entries.pop("misfit", None)) is not None:
                    if "factor" not in entries:
                        raise InputError("misfit belongs to a factor. Remove it.")
                    entries["factor"] = matrices.factor("factor", entries["factor"], misfit)
                information = {k: v for k, v in entries.items() if k not in CLIENT_KEYS}
                client = self.client(entries, **information)
                if rows is not None:
                    with inside("score_rows"):
                        rows = design_rows.read(rows, client.fisher)
                    client = RowsClient(**vars(client), _score_rows=rows)
                clients.append(stored_splits.read(splits, client))
        return self.problem(clients)

    def _with_populations(self) -> Problem:
        """Each client gives the place of its own among them."""
        known, clients = stored_populations.read(self.tables["drawn_from"]), []
        for index in self.client_indices():
            with self.client_table(index, ["population"]) as entries:
                own = known[
                    checks.whole("population", entries.get("population"), 0, len(known) - 1)
                ]
                clients.append(PopulationClient.of(self.client(entries, factor=own.fisher), own))
        return self.problem(clients)

    def problem(
        self,
        clients: Sequence[Client],
        parameters: object = None,
        assumptions: Collection[str] = (),
    ) -> Problem:
        names = parameters or self.tables.get("parameters")
        parts = clients, self.prior(), self.loss(), names
        return Problem(*parts, **self.remarks(assumptions), trust=self.trust)

    def remarks(self, assumptions: Collection[str] = ()) -> dict[str, Any]:
        """The document's own assumptions, after those of the model, and its caveats."""
        own = {key: checks.listed(key, self.tables.get(key, ())) for key in REMARKS}
        return own | {"assumptions": [*assumptions, *own["assumptions"]]}

    def prior(self) -> Prior:
        if "prior" not in self.tables:
            raise InputError(
                f"{'the prior' if is_flag('box') else '[prior]'} is missing. Say how large the "
                f"parameters may be, in their own units: for example {setting('box', 10)}, or "
                f"{setting('information', 0)} for no limit."
            )
        with inside("prior"):
            entries = self.table(self.tables["prior"], (*PRIORS, "centre"))
            kind = checks.one_of(entries, PRIORS)
            return PRIORS[kind](entries[kind], centre=entries.get("centre"))

    def loss(self) -> Loss | None:
        with inside("loss"):
            if not (entries := self.table(self.tables.get("loss", {}), LOSSES)):
                return None
            kind = checks.one_of(entries, LOSSES)
            return LOSSES[kind](entries[kind])

    def client_indices(self) -> range:
        listed = self.tables.get("clients")
        if not isinstance(listed, list | tuple) or not listed:
            raise InputError(
                "clients must be a list of tables. Start each with [[clients]], in double brackets."
            )
        return range(
            checks.whole("the number of entries in clients", len(listed), 1, limits.CLIENTS)
        )

    @contextmanager
    def client_table(self, index: int, extra_keys: Collection[str]) -> Iterator[dict[str, Any]]:
        """One entry of [[clients]]. Errors from the block name that client."""
        given = self.tables["clients"][index]
        with inside(place_of(index, given.get("name") if isinstance(given, Mapping) else None)):
            if isinstance(given, Mapping) and "trust" in given:
                raise InputError("trust is the whole study's. Move it under [privacy].")
            yield self.table(given, (*CLIENT_KEYS, *extra_keys))

    @cached_property
    def _is_open(self) -> bool:
        clients = self.tables.get("clients")
        listed = clients if isinstance(clients, list | tuple) else ()
        return not guarantees.is_mentioned([self.default_privacy, *listed])

    def client(self, entries: Mapping[str, Any], **information: Any) -> Client:
        if "n" not in entries:
            raise InputError(f"{spelt('n')} is missing. Give the number of observations.")
        client = Client(
            privacy=guarantees.read(entries, self.default_privacy, self._is_open),
            bits=guarantees.read_bits(entries, self.default_privacy),
            **{key: entries[key] for key in ("n", "count") if key in entries},
            **information,
        )
        if entries.get("name") is not None:  # only now, or an error would give the name twice
            vars(client).update(name=checks.label("name", entries["name"]))
        # A short file can name a large matrix many times, so count before memory runs out.
        stated = client.fisher
        self._numbers += (stated.rows if isinstance(stated, Factor) else stated.values).size
        if self._numbers > limits.INFORMATION_NUMBERS:
            raise InputError(
                f"the clients' information is over the limit of {limits.INFORMATION_NUMBERS:.0e} "
                "numbers. List identical clients once, with a count."
            )
        return client

    def table(
        self, value: object, known: Collection[str], required: Collection[str] = ()
    ) -> dict[str, Any]:
        """A table with its keys checked and its matrices fetched."""
        entries = checks.table(value, known, required)
        return {k: self.matrix(k, v) if k in MATRIX_KEYS else v for k, v in entries.items()}
