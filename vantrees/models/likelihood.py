"""Any model that can be written as a log-density."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import sympy

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.models import common
from vantrees.models.model import Reader
from vantrees.study.clients import Client
from vantrees.study.priors import Ball, Box, Prior, PriorInformation
from vantrees.study.problem import Problem
from vantrees.study.schema import Document
from vantrees.symbolic import formula
from vantrees.symbolic.formula.special import Indicator, Phi, phi, standard
from vantrees.symbolic.likelihoods import reading, shapes, space, varying
from vantrees.symbolic.likelihoods.clipping.splitting import with_splits
from vantrees.symbolic.likelihoods.density import Density
from vantrees.symbolic.likelihoods.derivation import averaged, closed_form
from vantrees.symbolic.likelihoods.envelope import envelope
from vantrees.symbolic.likelihoods.gauges import UnresolvedError
from vantrees.symbolic.likelihoods.information import SECONDS
from vantrees.symbolic.likelihoods.regions import INTERIOR, Region, centre_of, is_local, region_of
from vantrees.symbolic.likelihoods.variables import Variable

KEYS = ("log_density", "variable", "support", "censored", "quadrature")
_ENVELOPE = "It is replaced by a proved upper envelope over the prior's range."
_HIGHER = "With quadrature = true the bound is higher, but numerical."


class Likelihood(Reader):
    """A log-density does not say how to draw from it, so this has a bound and no simulation."""

    takes_populations: ClassVar[bool] = True

    def study(self, document: Document) -> Problem:
        return _read(document)


def _read(document: Document) -> Problem:
    model = common.settings(document, KEYS, required=["log_density"])
    common.refuse(document, ["assume"], "a likelihood takes a [prior]")
    given = document.tables.get("parameters")
    with inside("model"):
        by_quadrature = checks.flag("quadrature", model.get("quadrature", False))
        density = reading.read(
            model["log_density"],
            given,
            model.get("variable", "x"),
            model.get("support", "real"),
            censored=model.get("censored"),
            population=document.tables.get("population"),
        )
        if constants := density.constants:
            raise InputError(
                f"{constants[0]} has no value. Write a number for it, list it in parameters, "
                "or give it a law in population."
            )
    names = [symbol.name for symbol in density.parameters]
    clients, shape = [], formula.limited(shapes.shape_of, density)
    for index in document.client_indices():
        with document.client_table(index, ()) as entries:
            clients.append(document.client(entries, fisher=0, score_shape=shape))
    # The prior and the loss refer to the parameters as the file spells them.
    frame = document.problem(clients, given if isinstance(given, list | tuple) else names)
    if given is None and names[1:]:
        raise InputError(f"parameters is missing. List the unknowns in order: {', '.join(names)}.")
    clients, assumptions, caveats = _informed(frame, density, by_quadrature)
    return replace(
        frame,
        clients=clients,
        assumptions=[_short(line) for line in assumptions] + list(frame.assumptions),
        caveats=[*map(_short, caveats), *frame.caveats],
    )


def _informed(
    frame: Problem, density: Density, by_quadrature: bool
) -> tuple[list[Client], list[str], list[str]]:
    """The clients with their information, then the assumptions and the caveats."""
    region, is_bounded = _range(frame.prior, frame.parameters), isinstance(frame.prior, Box | Ball)
    laws, caveats = formula.limited(space.survey, density, region, seconds=6 * SECONDS)
    reach = np.inf if region.gaussian else np.abs(region.axes).sum(axis=1) * INTERIOR
    signs = (np.sign(region.centre) * (np.abs(region.centre) > reach)).astype(int).tolist()
    matrix = closed_form(density, density.point(signs), laws, SECONDS)
    assumptions, over = _stated(density), list(density.covariates)
    if matrix is None:
        caveats.append("the Fisher information was integrated numerically.")
    else:
        # Other means lose less in balls, cell by cell, than their closed forms do.
        easy = [
            z for z in over if z.support.is_line or all(e.is_polynomial(z.symbol) for e in matrix)
        ]
        matrix, left = averaged(matrix, easy, density.point(signs), laws, SECONDS)
        over = [z for z in over if z in left or z not in easy]
        shown = standard(matrix, kept=(Phi, phi, Indicator))
        mean = f", to be averaged over {', '.join(z.name for z in over)}" * bool(over)
        assumptions.append(
            f"SymPy derived the information {shown[0] if len(shown) == 1 else shown.tolist()}"
            f"{mean}. Numerical integration confirmed it, and a mass of 1, at {len(laws)} of the "
            "points in the prior's range."
        )
        varies = matrix.has(*density.parameters)
        enclose = is_bounded and not by_quadrature if varies else not is_local(frame.prior)
        if enclose and (clients := _enveloped(frame, density, matrix, over, region)):
            return clients, assumptions + [f"{_ENVELOPE} {_HIGHER}"] * varies, caveats
    try:
        clients, caveat = varying.spread(frame, laws[0], matrix, over)
    except UnresolvedError:
        can_enclose = matrix is not None and is_bounded and by_quadrature
        if not (can_enclose and (clients := _enveloped(frame, density, matrix, over, region))):
            raise
        return clients, [*assumptions, f"{_ENVELOPE} Quadrature could not resolve it."], caveats
    clients = with_splits(clients, density, matrix, over, frame.prior, region, is_proved=False)
    return clients, assumptions, [*caveats, caveat]


def _stated(density: Density) -> list[str]:
    observed, laws = "; ".join(map(str, density.outcomes)), "; ".join(density.described)
    lines = [
        f"One observation, {observed}, has the log-density {density.written}"
        f"{' before censoring' * density.is_censored}."
    ]
    return lines + [f"Each record draws its own covariates, independently: {laws}."] * bool(laws)


def _enveloped(
    frame: Problem, density: Density, matrix: sympy.Matrix, over: Sequence[Variable], region: Region
) -> list[Client]:
    """No clients, if there is no envelope."""
    cover = envelope(matrix, density.parameters, region, over)
    clients = [replace(c, fisher=cover.matrix, scale=cover.scale) for c in frame.clients if cover]
    return clients and with_splits(
        clients, density, matrix, over, frame.prior, region, is_proved=True
    )


def _range(prior: Prior, names: Sequence[str]) -> Region:
    """A prior that is only information is at one point, or else anywhere, as a Gaussian is."""
    if not isinstance(prior, PriorInformation):
        return region_of(prior, names)
    anywhere = not is_local(prior)
    return Region(centre_of(prior, names), np.eye(len(names)) * anywhere, gaussian=anywhere)


def _short(line: str) -> str:
    return line if len(line) <= 1000 else line[:1000] + " ..."
