"""Under trust, sites with the same guarantee are one sender, and add one noise among them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.models.model import Member
from vantrees.models.records import Design
from vantrees.models.table_design import coordinates
from vantrees.privacy import Public
from vantrees.study import losses, schema
from vantrees.study.clients import Client
from vantrees.study.problem import Problem
from vantrees.study.rules import is_trusting

TOGETHER = "The protocols treat the records of sites that share a noise as those of one client."
APART = (
    "The protocols still add {:,} noises. Sites share one only if their guarantees are the same "
    "and protect records, and if their designs are the same or come from a table. So a protocol "
    "with one noise may do better."
)


class Senders(NamedTuple):
    """The clients of `problem` each add a noise of their own."""

    problem: Problem
    names: Sequence[str]
    designs: Sequence[Design]
    assumptions: Sequence[str] = ()


def senders(problem: Problem, names: Sequence[str], designs: Sequence[Design]) -> Senders:
    """A sum over all of a group's records has the sensitivity of one site's sum."""
    if not is_trusting(problem):
        return Senders(problem, names, designs)
    groups: dict[Hashable, list[int]] = {}
    for place, (client, design) in enumerate(zip(problem.clients, designs, strict=True)):
        groups.setdefault(_kind(client, design) or place, []).append(place)
    clients, merged = zip(*(_one(problem, designs, at) for at in groups.values()), strict=True)
    named = [names[p] + f" and {len(rest):,} more" * bool(rest) for p, *rest in groups.values()]
    noises = sum(client.count for client in clients if not isinstance(client.privacy, Public))
    said = [TOGETHER, *[APART.format(noises)] * (noises > 1)]
    return Senders(replace(problem, clients=clients, trust="none"), named, merged, said)


def _kind(client: Client, design: Design) -> Hashable:
    """None where a whole client is what its guarantee hides."""
    if client.privacy.unit == "client":
        return None
    stated = schema.guarantee_table(client.privacy)
    level = repr({key: value for key, value in stated.items() if key != "score"})
    if design.design == "table":
        return level
    return level, design.design, design.factor.tobytes(), design.points, design.spread


def _one(problem: Problem, designs: Sequence[Design], at: list[int]) -> tuple[Client, Design]:
    clients, first, design = (
        [problem.clients[p] for p in at],
        problem.clients[at[0]],
        designs[at[0]],
    )
    n = sum(client.n * client.count for client in clients)
    if first.privacy.unit == "client" or n == first.n:
        return first, design
    if design.design != "table":
        return replace(first, n=n, count=1), design
    assert isinstance(first, Member)
    parts = [
        losses.columns(c.fisher, problem.dim).T * math.sqrt(c.n * c.count * c.scale / n)
        for c in clients
    ]
    joined = Client(n=n, privacy=first.privacy, factor=np.vstack(parts))
    factor, points = first.model.factor(joined, problem.dim), max(designs[p].points for p in at)
    rows = [
        np.tile(_rows(designs[p], factor, points), (client.count, 1, 1))
        for p, client in zip(at, clients, strict=True)
    ]
    return joined, Design(design="table", factor=factor, points=points, rows=np.vstack(rows))


def _rows(design: Design, factor: Array, points: int) -> Array:
    """The same x, in the coordinates of `factor`, with each person padded to so many points."""
    assert design.rows is not None
    rows = design.rows @ coordinates(design.factor, factor)
    return np.pad(rows, [(0, 0), (0, points - design.points), (0, 0)])
