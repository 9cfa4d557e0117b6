"""The mean information under a prior: rules are refined until it settles."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import matrices
from vantrees.symbolic.likelihoods.gauges import UnresolvedError

UNSETTLED = (
    "prior: the mean information under it does not settle, and may be infinite. Keep the range "
    "away from where the information grows without limit."
)
_WORST_CHANGE = 0.05
_RIDGE = 1e-9


class Rule(NamedTuple):
    """`stacks` has a matrix for each client and point, and `error` is relative."""

    points: Array
    weights: Array
    stacks: Array
    error: float = np.inf


def settled(
    rules: Iterable[tuple[Array, Array]], stacks_at: Callable[[Array], Array], tolerance: float
) -> Rule:
    last = None
    for points, weights in rules:
        rule = Rule(points, weights, stacks_at(points))
        last = rule if last is None else rule._replace(error=_change(last, rule))
        if last.error <= tolerance:
            break
    if last is None or last.error == np.inf:
        raise UnresolvedError(
            "the information has narrow features in too many parameters, or at too many places, to "
            "integrate. Shrink the range, or use fewer groups of clients."
        )
    return _checked(last)


def thinned(rule: Rule, size: int) -> Rule:
    """At most `size` of the nodes, drawn evenly by their share of the information.

    Averaging like nodes instead could only lower the mean of top_k, and so raise the bound.
    """
    scaled = _whitened(rule.stacks, rule)
    traces = np.einsum("cnii->n", scaled) + 1e-300
    shapes = np.moveaxis(scaled, 0, 1).reshape(len(traces), -1) / traces[:, None]
    shares = rule.weights * traces
    some = shapes[_drawn(shares, 256)]
    directions = np.linalg.svd(some - some.mean(axis=0), full_matrices=False)[2][:2]
    first, *rest = directions @ shapes.T
    order = np.lexsort([*rest, np.round(32 * first)])  # like shapes side by side
    chosen, counts = np.unique(order[_drawn(shares[order], size)], return_counts=True)
    weights = counts / size * shares.sum() / traces[chosen]
    found = Rule(rule.points[chosen], weights, rule.stacks[:, chosen])
    return _checked(found._replace(error=rule.error + _change(found, rule)))


def _drawn(shares: Array, size: int) -> Any:
    return np.searchsorted(shares.cumsum(), (np.arange(size) + 0.5) / size * shares.sum())


def _checked(rule: Rule) -> Rule:
    if not rule.error <= _WORST_CHANGE:
        raise UnresolvedError(UNSETTLED)
    return rule


def _whitened(stacks: Array, rule: Rule) -> Array:
    """In units where each client's mean under the rule is I, so that weak directions count."""
    scaled, units = matrices.unit_diagonal(np.einsum("n,cnij->cij", rule.weights, rule.stacks))
    values, vectors = np.linalg.eigh(scaled)
    roots = (
        matrices.reciprocal(units)[..., None] * vectors / np.sqrt(np.abs(values) + _RIDGE)[:, None]
    )
    whitened: Array = roots.mT[:, None] @ stacks @ roots[:, None]
    return whitened


def _change(other: Rule, rule: Rule) -> float:
    """How far two rules differ in each client's mean information and mean top_k."""
    summaries = []
    for each in other, rule:
        scaled = _whitened(each.stacks, rule)
        tops = np.linalg.eigvalsh(scaled)[..., ::-1].cumsum(axis=-1)
        shares = tops / np.arange(1, tops.shape[-1] + 1)
        summaries.append(each.weights @ np.dstack([scaled.reshape(*tops.shape[:2], -1), shares]))
    return float(np.abs(summaries[1] - summaries[0]).max())
