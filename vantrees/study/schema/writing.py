"""From a problem to plain tables that read back as exactly the same problem."""

from typing import Any

import numpy as np

from vantrees.base import checks
from vantrees.numerics.matrices import Factor, Matrix
from vantrees.privacy import Guarantee, Public, Renyi, Score
from vantrees.study.clients import Client
from vantrees.study.function_priors import Sobolev, Unseen
from vantrees.study.losses import Contrast, Target
from vantrees.study.priors import Assumed, Ball, Box, Gaussian
from vantrees.study.problem import Problem, parameter_names
from vantrees.study.schema import design_rows, stored_populations, stored_splits


def problem_table(problem: Problem, with_rows: bool = True) -> dict[str, Any]:
    if not problem._is_assumed:
        clients = [_client_table(c) | _stated(c, with_rows) for c in problem.clients]
        return frame_table(problem) | {"clients": clients}
    places = {own: at for at, own in enumerate(problem._populations)}
    return frame_table(problem) | {
        "drawn_from": list(map(stored_populations.table, places)),
        "clients": [
            _client_table(c) | {"population": places[c.population]}
            for c in problem.clients
            if c.population
        ],
    }


def frame_table(problem: Problem) -> dict[str, Any]:
    """All but the clients."""
    unnamed = problem.parameters == parameter_names(problem.dim)
    return {
        "parameters": problem.dim if unnamed else list(problem.parameters),
        "prior": _prior_table(problem),
        "loss": _loss_table(problem),
        "assumptions": list(problem.assumptions),
        "caveats": list(problem.caveats),
        **({"privacy": {"trust": problem.trust}} if problem.trust != "none" else {}),
    }


def guarantee_table(guarantee: Guarantee) -> dict[str, Any]:
    table = {key: value for key, value in vars(guarantee).items() if value is not None}
    if isinstance(guarantee, Renyi):
        table["renyi"] = {key: list(table.pop(key)) for key in ("orders", "epsilons")}
    if isinstance(guarantee, Public):
        table["public"] = True
    if isinstance(score := table.get("score"), Score):
        table["score"] = score.kind if score.size is None else {score.kind: score.size}
    return table


def limits_table(client: Client) -> dict[str, Any]:
    """Its guarantee, and its bits. A reader that knows no bits refuses the key."""
    return guarantee_table(client.privacy) | ({} if client.bits is None else {"bits": client.bits})


def _client_table(client: Client) -> dict[str, Any]:
    return {
        **{key: text for key in ("name", "site") if (text := getattr(client, key))},
        "n": client.n,
        "count": client.count,
        **limits_table(client),
    }


def _stated(client: Client, with_rows: bool) -> dict[str, Any]:
    rows = with_rows and client.rows_of_score
    return {
        "scale": client.scale,
        **_information_table(client.fisher),
        **({"score_shape": client.score_shape} if client.score_shape != "any" else {}),
        **({"score_rows": design_rows.table(rows)} if rows else {}),
        **stored_splits.table(client),
    }


def _information_table(matrix: Matrix) -> dict[str, Any]:
    if not isinstance(matrix, Factor):
        return {"fisher": matrix.values.tolist()}
    misfit = {} if matrix.misfit is None else {"misfit": matrix.spread(matrix.misfit).tolist()}
    return {"factor": matrix.values.tolist(), **misfit}


def _prior_table(problem: Problem) -> dict[str, Any]:
    match problem.prior:
        case Assumed(centre=values):
            return {"assumed": _vector(values, problem)}
        case Box(widths):
            table = {"box": _vector(widths, problem)}
        case Ball(radius):
            table = {"ball": radius}
        case Gaussian(covariance):
            table = {"gaussian": covariance.values.tolist()}
        case Sobolev(smoothness, radius, dim):
            table = {"sobolev": {"smoothness": smoothness, "radius": radius, "dim": dim}}
        case Unseen(smoothness, radius, points=points):
            table = {"unseen": {"smoothness": smoothness, "radius": radius, "points": points}}
        case _:
            table = {"information": problem.prior_information.values.tolist()}
    if problem.prior.centre is not None:
        table["centre"] = _vector(problem.prior.centre, problem)
    return table


def _loss_table(problem: Problem) -> dict[str, Any]:
    weights = problem.loss_weights
    match problem.loss:
        case None:
            return {}
        case Target():
            return {"target": [problem.parameters[j] for j in np.flatnonzero(weights.values)]}
        case Contrast():
            return {"contrast": weights.values[0].tolist()}
    return {"factor" if isinstance(weights, Factor) else "matrix": weights.values.tolist()}


def _vector(value: Any, problem: Problem) -> Any:
    if isinstance(value, dict):
        value = checks.per_parameter("prior", value, problem.parameters, absent=0.0)
    return value.tolist()
