"""The keys that state a guarantee or a limit on bits, and how a client inherits them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import is_flag, spelt
from vantrees.privacy import (
    ZCDP,
    ApproxDP,
    GaussianDP,
    Guarantee,
    Kappa,
    Public,
    PureDP,
    Renyi,
    Score,
)

KINDS = ("rho", "epsilon", "mu", "renyi", "kappa", "public")
QUALIFIERS = ("adjacency", "unit", "score")
KEYS = (*KINDS, "delta", *QUALIFIERS, "bits")


def read_default(value: object) -> dict[str, Any]:
    """The [privacy] table, checked even where no client uses it."""
    entries = checks.table(value, KEYS)
    _guarantee(_level(entries) or {"public": True}, entries)
    read_bits(entries, {})
    return entries


def read_bits(own: Mapping[str, Any], default: Mapping[str, Any]) -> int | None:
    """A client's own "inf" lifts the default limit."""
    bits = {**default, **own}.get("bits", math.inf)
    is_lifted = isinstance(bits, float | str) and bits in (math.inf, "inf")
    return None if is_lifted else checks.whole("bits", bits, 0)


def is_mentioned(tables: Iterable[object]) -> bool:
    """Whether any of these tables, which may be unchecked, has a key about privacy."""
    keys = (key for table in tables if isinstance(table, Mapping) for key in table)
    return any(checks.folded(str(key)) in (*KINDS, *QUALIFIERS) for key in keys)


def read(own: Mapping[str, Any], default: Mapping[str, Any], is_open: bool = False) -> Guarantee:
    """A client's own level replaces the default one. Qualifiers are inherited one by one.

    Bits stand in for a level only in a study that `is_open`: one with no word of privacy. In any
    other, a client without a level was more likely forgotten.
    """
    level = _level(own) or _level(default)
    if not level and is_open and read_bits(own, default) is not None:
        level = {"public": True}
    if not level or ("public" in level and own.get("public") is False):
        raise InputError(
            "there is no privacy guarantee. Give --rho, --epsilon, --mu or --kappa; or --public."
            if is_flag("rho")
            else "it has no privacy guarantee. Give rho, epsilon, mu, renyi or kappa, here or "
            "under [privacy]; or write public = true."
        )
    return _guarantee(level, {**default, **own})


def _level(entries: Mapping[str, Any]) -> dict[str, Any]:
    level = {key: entries[key] for key in (*KINDS, "delta") if key in entries}
    if not checks.flag("public", level.get("public", True)):
        del level["public"]
    if "delta" in level and "epsilon" not in level:
        other = "--epsilon" if is_flag("delta") else "an epsilon beside it, in the same table"
        raise InputError(f"{spelt('delta')} needs {other}.")
    if len(kinds := [key for key in KINDS if key in level]) > 1:
        raise InputError(f"{' and '.join(map(spelt, kinds))} are separate guarantees; keep one.")
    return level


def _guarantee(level: Mapping[str, Any], qualifiers: Mapping[str, Any]) -> Guarantee:
    shared = {key: qualifiers[key] for key in ("adjacency", "unit") if key in qualifiers}
    score = None if qualifiers.get("score") is None else Score.read(qualifiers["score"])
    match level:
        case {"rho": rho}:
            return ZCDP(rho, **shared)
        case {"epsilon": epsilon, "delta": delta}:
            return ApproxDP(epsilon, delta, score, **shared)
        case {"epsilon": epsilon}:
            return PureDP(epsilon, **shared)
        case {"mu": mu}:
            return GaussianDP(mu, **shared)
        case {"kappa": kappa}:
            return Kappa(kappa, **shared)
        case {"renyi": curve}:
            with inside("renyi"):
                keys = ("orders", "epsilons")
                return Renyi(**checks.table(curve, keys, required=keys), **shared)
    return Public(**shared)
