"""A request as plain tables, and back. A site reads it as it would a stranger's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.exchange import files
from vantrees.protocols.whole.requests import Count, Request, Scores, Slopes
from vantrees.protocols.whole.residuals import RESIDUALS
from vantrees.protocols.whole.sums import Law
from vantrees.study.forms import Form

LAWS: tuple[Law, ...] = ("gaussian", "laplace")
KINDS: dict[str, type[Request]] = {"scores": Scores, "slopes": Slopes, "count": Count}
WIDEST = {Scores: limits.PROTOCOL_COEFFICIENTS, Slopes: limits.RUN_SLOPES, Count: 1}
# The axes of each array: p for the site's columns, and d for the numbers in the sum.
AXES = {
    "theta": "p",
    "view": "pd",
    "offset": "p",
    "shift": "",
    "left": "pd",
    "right": "pd",
    "centre": "d",
}
KEYS = ["run", "site", "round", "n", "form", "sigma", "follow_up", "law", "sums", "later"]


class Sum(NamedTuple):
    """The sum of a `request`'s vectors, each less `null`, with noise of this `scale`."""

    request: Request
    null: Array
    scale: float


@dataclass(frozen=True)
class Asked:
    """The `sums` of one `round`. Those of the `later` rounds will have these scales, if the
    coordinator keeps its word. `n` is the size that the study plans for the `site`."""

    run: str
    site: str
    round: int
    n: int
    form: Form
    sigma: float
    follow_up: float
    law: Law
    sums: Sequence[Sum]
    later: Sequence[float]

    def sealed(self) -> files.Content:
        sums = [_table(*one) for one in self.sums]
        return files.sealed("request", vars(self) | {"form": asdict(self.form), "sums": sums})

    @classmethod
    def read(cls, content: Mapping[str, Any]) -> "Asked":
        given = checks.table(content, [*KEYS, "kind", "format", "checksum"], KEYS)
        form, law = read_form(given["form"]), checks.choice("law", given["law"], LAWS)
        sizes = (math.prod(len(form.levels.get(x, "01")) - 1 for x in term) for term in form.terms)
        width = checks.whole(
            "the columns", form.has_intercept + sum(sizes), most=limits.PROTOCOL_COEFFICIENTS
        )
        return cls(
            checks.label("run", given["run"]),
            checks.label("site", given["site"]),
            checks.whole("round", given["round"], most=limits.RUN_SUMS),
            checks.whole("n", given["n"]),
            form,
            checks.scale("sigma", given["sigma"]),
            checks.scale("follow_up", given["follow_up"]),
            law,
            [
                _sum(one, width, 2 if law == "gaussian" else 1)
                for one in _few("sums", given["sums"])
            ],
            [checks.scale("later", x) for x in _few("later", given["later"])],
        )


def read_form(given: object) -> Form:
    entries = checks.table(given, Form.__match_args__, Form.__match_args__)
    levels, codes = (_by_name(key, entries[key]) for key in ("levels", "missing_codes"))
    terms = [_names("a term", term) for term in checks.listed("terms", entries["terms"])]
    if not all(0 < len(term) <= limits.INTERACTION for term in terms):
        raise InputError("a term is empty or too long.")
    for name, each in levels.items():
        if len(each) < 2:  # terms without columns would be under no limit
            raise InputError(f"{name} needs at least two levels. Remove it from the study.")
    time, values = entries["time"], entries["event_values"]
    return Form(
        checks.choice("model", entries["model"], RESIDUALS),
        checks.flag("has_intercept", entries["has_intercept"]),
        terms,
        levels,
        _names("binary", entries["binary"]),
        checks.label("outcome", entries["outcome"]),
        None if time is None else checks.label("time", time),
        None if values is None else _names("event_values", values),
        codes,
    )


def _table(request: Request, null: Array, scale: float) -> dict[str, Any]:
    kind = next(name for name, own in KINDS.items() if isinstance(request, own))
    fields = {key: x[0].tolist() if key in AXES else x for key, x in request._asdict().items()}
    del fields["order"]  # the law of the noise decides it
    return {"kind": kind, **fields, "null": null.tolist(), "scale": scale}


def _sum(given: Any, width: int, order: int) -> Sum:
    kind = KINDS[
        checks.choice("kind", given.get("kind") if isinstance(given, dict) else given, KINDS)
    ]
    keys = "kind", *kind._fields[:-1], "null", "scale"
    entries = checks.table(given, keys, keys)
    null = checks.array("null", entries["null"])
    sizes = {"p": width, "d": null.size - (kind is Scores)}
    if null.ndim != 1 or not 0 < sizes["d"] <= WIDEST[kind]:
        raise InputError("null has the wrong size.")
    fields: list[Any] = []
    for key in kind._fields[:-1]:
        if key not in AXES:
            fields.append(None if entries[key] is None else checks.scale(key, entries[key]))
        elif (values := checks.array(key, entries[key])).shape == tuple(
            sizes[x] for x in AXES[key]
        ):
            fields.append(values[None])
        else:
            raise InputError(f"{key} has the wrong size.")
    return Sum(kind._make([*fields, order]), null, checks.scale("scale", entries["scale"]))


def _few(key: str, given: object) -> list[Any]:
    checks.whole(
        f"the length of {key}", len(found := checks.listed(key, given)), 0, limits.RUN_SUMS
    )
    return found


def _names(key: str, given: object) -> list[str]:
    return [checks.label(f"each of {key}", name) for name in checks.listed(key, given)]


def _by_name(key: str, given: object) -> dict[str, list[str]]:
    if not isinstance(given, dict):
        raise InputError(f"{key} must be a table.")
    return {checks.label(key, name): _names(key, each) for name, each in given.items()}
