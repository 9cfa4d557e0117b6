"""What a report on the value of each site says."""

import math

from vantrees.bounds import phrases
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.planning import dials
from vantrees.planning.site_values import MOVES, SMALL_STUDY, SiteValue, SiteValues
from vantrees.tables.report import audit_of

NEGLIGIBLE = 1e-5  # ten times the solver's tolerance
SLOPES = (
    "A slope is the change in the root floor, in per cent, when that site alone has 1% more. It "
    "holds for small changes only."
)
WORTH = (
    "A site's worth is the number of open records that would tell as much as its n private ones."
)
POOLED = (
    "Under trust no site has a share, a worth or a slope of its own, since all share one noise."
)
UNSOLVED = (
    "Only {:,} of the {:,} sites were solved afresh. A site with a small share can still be the "
    "only one that measures something: name it, or solve more, to see what its leaving costs."
)

json_keys(
    SiteValues,
    omit="bound",
    merge=[lambda values: audit_of(values.bound.problem)],
    **phrases.FLOOR,
    constants="bound.certificate.constants",
    notes="notes",
)


@report_of.register
def of_sites(values: SiteValues) -> Report:
    bound, sites = values.bound, values.sites
    solved = [site for site in sites if site.leaves is not None]
    lead = [f"As the study stands, {phrases.floor(bound)}."]
    if bound.value == math.inf:
        lead.append("No site informs some part of the target, so there are no marginal values.")
    elif len(solved) > 1:
        lead.append(_most_missed(values, solved))
    if bound._is_sharp:
        lead.append(f"The sharp bound is {phrases.OURS}.")
    no_cost = f"Where the limit is sample size, {phrases.NO_COST[bound.certificate.constants]}"
    reading = [*([POOLED] if bound._is_pooled else [WORTH, SLOPES]), phrases.NO_PROMISE]
    reading += [no_cost] * any(site.limit == "sample size" for site in sites)
    small = {c.name for c in bound.problem.clients if c._is_small}
    large = sum(site.name not in small for site in sites)
    reading += [UNSOLVED.format(len(solved), len(sites))] * (len(solved) < large)
    sections = [
        *([_scenarios(values, solved)] if solved else []),
        *([_marginal(values)] if bound.value < math.inf and not bound._is_pooled else []),
        Section("Reading this", reading),
    ]
    return phrases.report(bound.problem, lead, sections, values.assumptions, values.notes)


def _most_missed(values: SiteValues, solved: list[SiteValue]) -> str:
    site = max(solved, key=lambda site: site.leaves or 0)
    problem = values.bound.problem
    everyone = dials.by_site(problem, dials.places(problem, None))
    among = " of those solved" * (len(solved) < len(everyone))
    if (site.leaves or 0) <= values.bound.value * (1 + NEGLIGIBLE):
        return f"The floor does not depend on any one site{among}."
    who = "one client of " * (site.count > 1) + f'"{site.name}"'
    return phrases.claim(
        f"the floor rises most{among} if {who} leaves: to {phrases.root(site.leaves)}.",
        values.strength,
    )


def _scenarios(values: SiteValues, solved: list[SiteValue]) -> Section:
    def cell(value: float | None, move: str) -> str:
        if value is None or (change := values._change(value)) is None:
            return phrases.root(value) or ("no limit" if move == "widens" else "public")
        return f"{phrases.root(value)} {f'({change:+z.1%})':>8}"

    moves = values._moves
    if "widens" in moves and all(site.loosens is None for site in solved):
        moves = "leaves", "recruits", "widens"
    rows = [
        (
            site.name + f" ({site.count:,} alike)" * (site.count > 1),
            *(cell(getattr(site, key), key) for key in moves),
        )
        for site in solved
    ]
    times = f"{values.times:g}"
    title = f"The {phrases.root_floor(values.bound.problem)} if one site"
    header = ("name", "leaves", f"has {times} times its n", f"has {times} times its budget")
    if any(site.count > 1 for site in solved):
        title = f"The {phrases.root_floor(values.bound.problem)} if, of the sites in a row,"
        header = (
            "name",
            "one leaves",
            f"all have {times} times the n",
            f"{times} times the budget",
        )
    headings = dict(zip(MOVES, (*header[1:], f"{times} times the bits"), strict=True))
    return Section(
        title, Table(("name", *map(headings.__getitem__, moves)), rows, "l" + "r" * len(moves))
    )


def _marginal(values: SiteValues) -> Section:
    title = "Marginal values"
    if len(values.sites) > SMALL_STUDY:
        title += f": {SMALL_STUDY} of {len(values.sites):,} sites, by share"
        title += ", with small sites last" * any(site.share is None for site in values.sites)
    rows = [
        (
            s.name,
            f"{s.n:,}",
            phrases.worth(s.worth),
            phrases.cell(s.share, ".1%"),
            *(phrases.cell(slope, ".3g") for slope in (s.n_slope, s.budget_slope)),
            s.limit or phrases.WITHHELD,
        )
        for s in values.sites[:SMALL_STUDY]
    ]
    header = ("name", "n", "worth", "share", "n slope", "budget slope", "limit")
    return Section(title, Table(header, rows, "lrrrrrl"))
