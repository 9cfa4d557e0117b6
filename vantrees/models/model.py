"""What a model must give: its study, its records, and a record's score."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vantrees import models
from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models.laws import Law
from vantrees.models.records import Design
from vantrees.numerics.matrices import Factor, reciprocal
from vantrees.privacy import Score
from vantrees.study import losses
from vantrees.study.clients import Client
from vantrees.study.function_priors import Sobolev, Unseen
from vantrees.study.outcomes import OUTCOMES
from vantrees.study.priors import Ball, Box, Gaussian
from vantrees.study.problem import Problem
from vantrees.study.rules import Study
from vantrees.study.schema import Document

NO_EXTENT = 1e-13


@dataclass(frozen=True)
class Reader(ABC):
    """The half of a model that a bound needs. One with no records of its own is only this."""

    name: str
    # What `vantrees init` prints, unless commands/templates has a file of this name.
    template: ClassVar[str | None] = None
    takes_populations: ClassVar[bool] = False  # whether it reads [assume] and [population]

    @abstractmethod
    def study(self, document: Document) -> Study:
        """What a problem file with this [model] states."""


class Truth(NamedTuple):
    """theta = `centre` + `scales` u, for u from the standard `prior`. The loss is |`loss` e|^2."""

    prior: str
    centre: Array
    scales: Array
    loss: Array


class Model(Reader, Law):
    """A model gives `study`, with clients made by `client`, and a law's `outcomes` and `residuals`.

    The rest has defaults, which fit any model whose records share one x.
    """

    def client(self, document: Document, entries: Mapping[str, Any], **information: Any) -> Client:
        """From an entry of [[clients]], and a record's `fisher` or `factor` with its `scale`."""
        return Member(**vars(document.client(entries, **information)), model=self)

    def design(self, study: Study, problem: Problem, place: int) -> Design:
        """For the client at `place`, within the information that the bound's `problem` grants."""
        client = problem.clients[place]
        factor = self.factor(client, problem.dim)
        if score := stated_score(client):
            self.check_score(score, client, len(factor))
        return Design(design="identity", factor=factor, points=len(factor))

    def factor(self, client: Client, dim: int) -> Array:
        """Independent rows x, where `variance` x'x is the client's information."""
        rows = losses.columns(client.fisher, dim).T * math.sqrt(client.scale / self.variance)
        if not isinstance(client.fisher, Factor):
            return rows
        units = np.linalg.norm(rows, axis=0)
        _, lengths, directions = np.linalg.svd(rows * reciprocal(units), full_matrices=False)
        return np.asarray((lengths[:, None] * directions * units)[lengths > NO_EXTENT * lengths[0]])

    def check_score(self, score: Score, client: Client, rank: int) -> None:
        """With delta > 0 the bound rests on the stated tails, so drawn scores must have them."""
        raise InputError("the simulated records may not have the stated score. Remove it.")

    def truth(self, study: Study, problem: Problem) -> Truth:
        """How to draw theta from the very prior whose information the bound uses."""
        prior, names, dim = problem.prior, problem.parameters, problem.dim
        information = problem.prior_information.values
        match prior:
            case Box(widths):
                kind, scales = "box", np.diag(checks.per_parameter("box", widths, names))
            case Ball(radius):
                kind, scales = "ball", radius * np.eye(dim)
            case Gaussian(covariance):
                kind, scales = "gaussian", losses.columns(covariance, dim)
            case Sobolev():  # the ellipsoid on which the ball's prior has this information
                unit = Ball(1).information(names).values
                kind, scales = "ball", np.diag(np.sqrt(unit / information))
            case Unseen():
                kind, scales = "signs", np.eye(1) / np.sqrt(information)
            case _:
                raise InputError(
                    "prior: information does not say how to draw the parameters. Give a box, a "
                    "ball, or gaussian, whose covariance is the inverse of the information."
                )
        return Truth(kind, centre_of(problem), scales, losses.columns(problem.loss_weights, dim).T)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Member(Client):
    """A client that knows its `model`, so a study built from such clients can be simulated."""

    model: Model

    def __repr__(self) -> str:
        """Without the information, which may be a small site's rows."""
        return f"<Client {self.name or self.model.name}: n={self.n}, count={self.count}>"


def centre_of(problem: Problem) -> Array:
    if problem.prior.centre is None:
        return np.zeros(problem.dim)
    return checks.per_parameter("centre", problem.prior.centre, problem.parameters, absent=0.0)


def stated_score(client: Client) -> Score | None:
    """The tails that the client's bound rests on, if it rests on any."""
    score = vars(client.privacy).get("score") if client.privacy.is_approximate else None
    return score if isinstance(score, Score) else None


def check_fourth_moment(score: Score, moment: int) -> None:
    """For Gaussian records, whose whitened score has at most this fourth `moment`."""
    if score.kind != "fourth_moment" or (score.size or 0) < moment:
        raise InputError(
            "the simulated records are Gaussian, and their scores do not have the stated tails. "
            f"State score = {{ fourth_moment = {moment} }}."
        )


def study_of(document: Document) -> Study:
    if "model" not in document.tables:
        _refuse_populations(document)
        return document.explicit_problem()
    with inside("model"):
        table = document.tables["model"]
        entries = table.items() if isinstance(table, Mapping) else ()
        names = [value for key, value in entries if checks.folded(str(key)) == "name"]
        if not names:
            raise InputError(f"it must be a table with a name: one of {', '.join(models.MODELS)}.")
        name = checks.choice("name", names[0], models.MODELS)
    reader: Reader = models.named(name)
    if not reader.takes_populations:
        _refuse_populations(document)
    study = reader.study(document)
    # Set here, so that no model can drop it.
    return study if study.trust == document.trust else replace(study, trust=document.trust)


def _refuse_populations(document: Document) -> None:
    if keys := document.tables.keys() & {"assume", "population"}:
        named = [*OUTCOMES, *["likelihood"] * ("assume" not in keys)]
        raise InputError(f"[{min(keys)}] needs a [model] named one of {', '.join(named)}.")
