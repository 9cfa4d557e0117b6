"""What the named models share."""

from collections.abc import Collection, Mapping
from typing import Any

from flint import arb

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import is_flag, spelt
from vantrees.numerics import balls
from vantrees.study.schema import Document


def settings(
    document: Document, known: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    """The [model] table."""
    with inside("model"):
        entries = document.table(document.tables["model"], ("name", *known), required)
        if "sigma" in entries:
            checks.scale("sigma", entries["sigma"])
        return entries


def refuse(document: Document, tables: Collection[str], reason: str) -> None:
    for table in tables:
        if table in document.tables:
            given = document.tables[table]
            first = next(iter(given), table) if isinstance(given, Mapping) else table
            name = spelt(first if is_flag(first) else table)
            raise InputError(f"{name} does not apply: {reason}. Remove it.")


def inherited(key: str, client: Mapping[str, Any], model: Mapping[str, Any]) -> Any:
    if key not in client and key not in model:
        advice = "Add it" if is_flag(key) else "Give it here or under [model]"
        raise InputError(f"{spelt(key)} is missing. {advice}.")
    return client.get(key, model.get(key))


def noise_precision(client: Mapping[str, Any], model: Mapping[str, Any]) -> float:
    """1 / sigma^2, rounded up."""
    with balls.precision():
        sigma = arb(checks.scale("sigma", inherited("sigma", client, model)))
        return max(balls.up(1 / sigma**2), 1 / limits.NUMBER)  # the float 1e50 is a little more
