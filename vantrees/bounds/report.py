"""What a report on a bound says."""

import math

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.bounds import assumed_report, guarantee_line, phrases, terms
from vantrees.bounds.findings import ClientResult, Direction
from vantrees.bounds.results import Bound
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.display.text import WIDTH
from vantrees.study.bits import has_bits
from vantrees.study.function_priors import Unseen
from vantrees.tables.report import audit_of

SHOWN_CLIENTS = 12
COMPARISONS = {
    "sharp": "by the sharp bound",
    "published": "by the paper's bound",
    "no_trust": "with no trust",
    "curator": "with one trusted curator",
    "no_privacy": "with no privacy",
    "no_bits": "with no limit on bits",
    "no_data": "with no data",
}


json_keys(ClientResult, worth="worth")
json_keys(
    Bound,
    omit="certificate scalar",
    merge=[lambda bound: audit_of(bound.problem)],
    lower_bound="value",
    rmse="rmse",
    relative_gap="gap",
    resolution="resolution",
    scope="scope",
    trust="problem.trust",
    targets="targets",
    records_lost="records_lost",
    conversions=lambda bound: guarantee_line.converted(bound.problem),
    constants="certificate.constants",
)


@report_of.register
def of_bound(bound: Bound, comparisons: bool = True, each: bool = True) -> Report:
    """Without `comparisons` nothing more is solved. Without `each` the loss's terms go unlisted."""
    is_assumed = bound.scope == "assumed" and bound.value < math.inf
    if is_assumed:
        lead, first = assumed_report.lead(bound), assumed_report.sections(bound)
    else:
        lead, first = _lead(bound), terms.sections(bound, solve=comparisons) if each else []
    comparisons = comparisons and bound.value < math.inf
    lead += [*_trust(bound, comparisons), *_whose(bound, comparisons), *_resolution(bound)]
    sections = [
        *first,
        *([_comparisons(bound)] if comparisons else []),
        *([_clients(bound)] if bound.value < math.inf else []),
        Section("Weakest directions", () if is_assumed else _directions(bound)),
        Section("Reading this", assumed_report.MEANING * is_assumed),
        Section("The guarantee in other units", guarantee_line.lines(bound.problem)),
    ]
    return phrases.report(bound.problem, lead, sections, bound.assumptions, bound.notes)


def _lead(bound: Bound) -> list[str]:
    if bound.value == math.inf:
        along = f"along {_combination(bound.directions[0])}" if bound.directions else "on the loss"
        claim = (
            f"no estimate is unbiased: the clients give no information {along}."
            if bound.scope == "assumed"
            else "no protocol can have a finite error: neither the clients nor the prior give any "
            f"information {along}."
        )
    else:
        claim = f"no protocol can have a root mean squared error below {rounded_down(bound.rmse)}."
    method = "trace bound" if bound.scalar else f"relative gap {rounded_up(bound.gap)}"
    error = "variance" if bound.scope == "assumed" else "mean squared error"
    return [
        phrases.claim(claim, bound.strength),
        f"Lower bound on the {error}: {rounded_down(bound.value)} ({bound.strength}; {method}).",
    ]


def _trust(bound: Bound, comparisons: bool) -> list[str]:
    """What trusting the server buys."""
    if not (bound._is_pooled and comparisons):
        return []
    return [
        f"With no trust, the floor on the {phrases.error(bound.problem)} would be "
        f"{phrases.root(bound.comparisons['no_trust'])}, in place of {phrases.root(bound.value)}."
    ]


def _whose(bound: Bound, comparisons: bool) -> list[str]:
    """One line on which number is the paper's."""
    ours = "sharp constants are" if bound.scalar else "sharp bound is"
    if bound.certificate.constants == "sharp":
        line = f"The {ours} {phrases.OURS}."
        if comparisons:
            line += f" The paper's bound is {rounded_down(bound.comparisons['published'])}."
        return [line]
    return [f"This is the paper's bound. The {ours} {phrases.OURS}."] * comparisons


def _resolution(bound: Bound) -> list[str]:
    if bound.resolution is None:
        return []
    line = f"The best resolution is {bound.resolution:,}: "
    if isinstance(bound.problem.prior, Unseen):
        return [
            f"{line}that many basis functions span a function that is zero at every grid point. "
            "The grid sets this bound, and more curves or less privacy cannot lower it."
        ]
    return [f"{line}the number of basis functions in the hardest submodel."]


def _comparisons(bound: Bound) -> Section:
    titles = COMPARISONS | ({"sharp": "with sharp constants"} if bound.scalar else {})
    del titles["curator" if bound._is_pooled else "no_trust"]
    if bound._is_sharp and has_bits(bound.problem):
        titles["no_privacy"] = "with the limit on bits alone"
    values = {"as stated": bound.value} | {
        title: bound.comparisons[name]
        for name, title in titles.items()
        if name != bound.certificate.constants
        and name in bound.comparisons
        and (name, bound.scope) != ("no_data", "assumed")
    }
    if phrases.error(bound.problem) == "standard error":
        return assumed_report.comparisons(bound, values)
    rows = [(title, rounded_down(v), phrases.root(v)) for title, v in values.items()]
    return Section("Lower bounds compared", Table(("", "mean squared", "root"), rows, "lrr"))


def _clients(bound: Bound) -> Section:
    clients, title = list(bound.clients), "Clients"
    if len(clients) > SHOWN_CLIENTS:
        limited = sum(client.limit in ("privacy", "privacy and bits") for client in clients)
        by_bits = sum(client.limit in ("bits", "privacy and bits") for client in clients)
        small = sum(client.share is None for client in clients)
        unranked = f", and bits for {by_bits:,}" * (by_bits > 0)
        unranked += f"; {small:,} too small to rank" * (small > 0)
        title += (
            f": {SHOWN_CLIENTS} of {len(clients):,}, by share "
            f"(privacy is the limit for {limited:,}{unranked})"
        )
        clients = sorted(clients, key=lambda client: -(client.share or 0))[:SHOWN_CLIENTS]
    columns = {
        "name": [client.name for client in clients],
        "n": [f"{client.n:,}" for client in clients],
        "count": [f"{client.count:,}" for client in clients],
        "bits": [phrases.cell(client.bits, ",") for client in clients],
        "budget k": [
            "no limit" if c.budget == math.inf else phrases.cell(c.budget, ".3g") for c in clients
        ],
        "passed": [phrases.cell(client.passed, ".1%") for client in clients],
        "share": [phrases.cell(client.share, ".1%") for client in clients],
        "limit": [client.limit or phrases.WITHHELD for client in clients],
    }
    if not any(columns["bits"]):
        del columns["bits"]
    if bound._is_sharp:
        del columns["budget k"]  # it does not decide what passes
        columns["limit"] = [phrases.cost(client) for client in clients]
        if sum(2 + max(map(len, [key, *cells])) for key, cells in columns.items()) > WIDTH:
            columns["limit"] = [phrases.cost(client, is_short=True) for client in clients]
    rows = list(zip(*columns.values(), strict=True))
    return Section(title, Table(list(columns), rows, f"l{'r' * (len(columns) - 2)}l"))


def _directions(bound: Bound) -> list[str]:
    if bound.value == math.inf:
        return []
    return [f"{d.share:.0%} of the bound: {_combination(d)}" for d in bound.directions]


def _combination(direction: Direction) -> str:
    # In raw units a small entry can be what makes a direction blind, so those keep all theirs.
    least = 0.05 if direction.share < 1 else 0
    (name, first), *others = direction.entries.items()
    rest = [(other, x) for other, x in others if abs(x) > least]
    terms = "".join(f" {'-' if x < 0 else '+'} {abs(x):.2g} {other}" for other, x in rest)
    unlisted = 1 - sum(x * x for x in direction.entries.values()) > 0.01
    return f"{first:.2g} {name}{terms}{' + ...' * unlisted}" if rest or unlisted else name
