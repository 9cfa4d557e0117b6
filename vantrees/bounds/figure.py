"""What each client passes on: a map of clients against the terms of the loss."""

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.bounds import phrases
from vantrees.bounds.findings import ClientResult
from vantrees.bounds.results import Bound
from vantrees.display.figures import Axis, Bars, Figure, Heatmap, Panel, Scale
from vantrees.display.shown import figure_of
from vantrees.numerics.matrices import Diagonal
from vantrees.proofs.clipping import Clipping
from vantrees.solvers import multipliers
from vantrees.study.clients import LEAST_PEOPLE
from vantrees.study.problem import Problem

SHOWN_CLIENTS, SHOWN_TERMS, SHOWN_CHARACTERS = 25, 16, 28
PASSED = "Fraction of the information passed"


def obstacle(bound: Bound) -> str | None:
    if bound.value == np.inf:
        return "no allocation gives a finite error"
    if bound._is_pooled:
        return "under trust the clients share one noise, and none has a part of its own"
    if all(client.share is None for client in bound.clients):
        return f"every site has fewer than {LEAST_PEOPLE} people"
    return None


@figure_of.register
def of_bound(bound: Bound) -> Figure:
    if reason := obstacle(bound):
        raise InputError(f"{reason}, so there is nothing to draw.")
    shares = {at: c.share for at, c in enumerate(bound.clients) if c.share is not None}
    places = sorted(shares, key=lambda at: -shares[at])[:SHOWN_CLIENTS]
    spent, meaning = _passed(bound, places)
    height, terms = spent.shape
    is_named = terms <= SHOWN_TERMS
    width = 1 + 0.5 * (max(terms, 4) if is_named else 7)
    scale = Scale("Blues", 0, spent.max() or 1, meaning, side="top")
    grid = Panel(
        [Heatmap(spent, scale, numbered=is_named)],
        _terms(bound.problem, terms) if is_named else Axis("Term of the loss, counted from 0"),
        Axis(names=[_label(bound.clients[at], bound._is_sharp) for at in places]),
        width=width,
    )
    percent = Bars([100 * shares[at] for at in places])
    bars = Panel([percent], Axis("Share of the\ninformation (%)"), width=1.6)
    title = f"{height} of {len(bound.clients):,} clients, by share"
    title += ", without small sites" * (len(shares) < len(bound.clients))
    size = width + 3.6, 2.1 + 0.3 * height
    return Figure([[grid, bars]], size, (), title * (height < len(bound.clients)))


def _passed(bound: Bound, places: list[int]) -> tuple[Array, str]:
    """A table's rows lower what a site passes in all, and are not resolved by term."""
    has_nats = multipliers.applies(bound.problem, bound._request.rules)
    if bound._is_sharp and (bound.problem._terms == 1 or bound.scope == "assumed" or has_nats):
        return np.array([[bound.clients[at].passed] for at in places]), PASSED
    spent = np.array([bound.allocation.spent(at) for at in places])
    if not bound._is_sharp:
        return spent, "Budget spent on each term"
    return spent, PASSED + ",\nbefore the rows are used" * (bound.solver == Clipping.name)


def _terms(problem: Problem, terms: int) -> Axis:
    if terms < problem._terms:
        return Axis(names=["all targets"])
    if isinstance(weights := problem.loss_weights, Diagonal):
        counted = np.flatnonzero(weights.diagonal(problem.dim))
        return Axis(names=[_short(problem.parameters[j]) for j in counted])
    return Axis(names=["contrast"] if terms == 1 else [f"term {j}" for j in range(terms)])


def _label(client: ClientResult, is_sharp: bool) -> str:
    label = _short(client.name) + f" (each of {client.count:,})" * (client.count > 1)
    if is_sharp:
        return f"{label}, worth {phrases.worth(client.worth)} of {client.n:,}"
    return label + (f", k = {client.budget:.3g}" if client.budget != np.inf else ", no limit")


def _short(name: str) -> str:
    return name if len(name) <= SHOWN_CHARACTERS else name[: SHOWN_CHARACTERS - 3] + "..."
