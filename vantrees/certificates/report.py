"""What a report on a certificate says."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vantrees.base.checks import some
from vantrees.base.rounding import rounded_down
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.proofs.claims import Verification
from vantrees.study import schema
from vantrees.study.clients import Client, place_of
from vantrees.study.outcomes import Gaussian
from vantrees.study.problem import Problem
from vantrees.study.rules import is_trusting

SHOWN = 20  # clients, or entries of a list
CHECKED = {
    "certificate": "What is stated of the clients' information and scores, and the caveats, are "
    "the certificate's own word. To check that they are those of a study, give the study too.",
    "table": "The sites' information was recomputed from the table, which has not changed.",
    "study": "The proof is about this study, and was checked on the study's own numbers.",
}
PROVED = {
    "sharp": "It rests on the sharp bound, which is ours and is not peer reviewed.",
    "published": "It rests on the paper's bound.",
}
NEAR = 1 - 1e-6
NEAR_MISS = "An earlier release's rounding can explain so small a miss. Prove the bound again."
EXACT = "It was checked in Arb's arithmetic alone."
USUAL = {"adjacency": "replace", "unit": "record", "score_shape": "any"}

json_keys(Verification, problem=lambda result: result.problem and _tables(result.problem))


@report_of.register
def of_verification(result: Verification) -> Report:
    if result.problem is None:
        return Report(
            [f"Rejected. The proof is not about this {result.checked}: {result.mismatch}"]
        )
    trusts_shapes = (result.constants, result.checked) == ("sharp", "certificate")
    proved, statement = rounded_down(result.lower_bound), _statement(result.problem, trusts_shapes)
    if not result:
        is_near = result.checked != "certificate" and result.lower_bound > NEAR * result.claimed
        proved = repr(result.lower_bound) if is_near else proved
        lead = f"Rejected. The claim is {result.claimed!r}; the witness proves only {proved}."
        return Report([lead, *[NEAR_MISS] * is_near], statement)
    error = "variance of an unbiased estimate" if result.problem._is_assumed else ""
    lead = (
        f"Verified. Lower bound on the {error or 'mean squared error'}: {proved} "
        f"({result.strength}; {result.constants} constants)."
    )
    return Report(
        [lead, PROVED[result.constants], CHECKED[result.checked], *[EXACT] * result.exact],
        [*statement, Section("Assumptions", result.assumptions)],
    )


def _tables(problem: Problem) -> dict[str, Any]:
    frame = schema.frame_table(problem)
    clients = [
        {
            "name": c.name or place_of(place, None),
            "n": c.n,
            "count": c.count,
            "guarantee": _guarantee(c),
            "score_shape": c.score_shape,
        }
        for place, c in enumerate(problem.clients)
    ]
    if problem._is_assumed and problem._exposed:
        pairs = zip(problem.parameters, frame["prior"]["assumed"], strict=True)
        frame["prior"] = {"assumed": [None if name in problem._exposed else x for name, x in pairs]}
    shown = {key: frame[key] for key in ("parameters", "prior", "loss")}
    return shown | {"trust": problem.trust, "clients": clients}


def _guarantee(client: Client) -> dict[str, Any]:
    table = schema.limits_table(client)
    return table | {"score": None} if client._is_small and "score" in table else table


def _statement(problem: Problem, with_shapes: bool) -> list[Section]:
    tables, names = _tables(problem), problem.parameters
    clients = tables["clients"][:SHOWN]
    stated = (
        c["guarantee"] | {"score_shape": c["score_shape"] if with_shapes else None} for c in clients
    )
    rows = [
        (c["name"], f"{c['n']:,}", f"{c['count']:,}", _words(table, ()))
        for c, table in zip(clients, stated, strict=True)
    ]
    title = f"Clients: the first {SHOWN} of {len(problem.clients):,} (JSON has all)"
    loss = _words(tables["loss"], names) or "the summed squared error of all parameters"
    prior = [f"Prior: {_words(tables['prior'], names)}."]
    lines = [
        f"Parameters ({problem.dim:,}): {some(names, SHOWN)}.",
        *(_assumed(problem, tables["prior"]["assumed"]) if problem._is_assumed else prior),
        f"Loss: {loss}.",
        *[f"Trust: {problem.trust}."] * is_trusting(problem),
    ]
    return [
        Section(
            title if problem.clients[SHOWN:] else "Clients",
            Table(("name", "n", "count", "guarantee"), rows, "lrrl"),
        ),
        Section("Model and loss" if problem._is_assumed else "Prior and loss", lines),
    ]


def _assumed(problem: Problem, values: list[float | None]) -> list[str]:
    names, first = problem.parameters, problem._populations[0]
    model = [first.model]
    if first.outcome is Gaussian:
        sigmas = dict.fromkeys(f"{own.sigma:.4g}" for own in problem._populations)
        model.append(f"sigma = {some(list(sigmas), SHOWN)}")
    else:
        model.append(f"{problem._events:,.1f} events expected")
    model += [f"site_sd = {first.site_sd[j]:g} for {names[first.places[j]]}" for j in first.varying]
    shown = [f"{x:.6g} for {name}" for name, x in zip(names, values, strict=True) if x is not None]
    return [
        f"Model: {'; '.join(model)}.",
        f"Assumed coefficients: {some(shown, SHOWN) or 'withheld'}.",
    ]


def _words(table: Mapping[str, Any], names: tuple[str, ...]) -> str:
    """As a problem file would have it, with a list's numbers by parameter."""
    return "; ".join(
        key if value is True else f"{key} = {_value(value, names)}"
        for key, value in table.items()
        if value is not None and value != USUAL.get(key)
    )


def _value(value: Any, names: tuple[str, ...]) -> str:
    if isinstance(value, Mapping):
        return f"({_words(value, ())})"
    if not isinstance(value, list):
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    if isinstance(value[0], list):
        return "a matrix of {} by {}".format(*np.shape(value))
    entries = [_value(entry, ()) for entry in value]
    if names and not isinstance(value[0], str):
        entries = [f"{entry} for {name}" for entry, name in zip(entries, names, strict=True)]
    return some(entries, SHOWN)
