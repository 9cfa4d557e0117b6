"""What a report on the value of each site says."""

import math
from dataclasses import asdict, fields
from typing import Any

from vantrees.base import storage
from vantrees.bounds import phrases
from vantrees.display import spreadsheet
from vantrees.display.report import Report, Section, Table
from vantrees.planning import dials
from vantrees.planning.site_values import SMALL_STUDY, Site, SiteValues
from vantrees.study.schema import json_number

FLOORS = ("leaves", "recruits", "loosens")
NEGLIGIBLE = 1e-5  # ten times the solver's tolerance
SLOPES = (
    "A slope is the change in the root floor, in per cent, when that site alone has 1% more. It "
    "holds for small changes only."
)
NO_COST = (
    "Where the limit is sample size, the bound sees no cost of privacy, so a looser budget does "
    "not move it. A real protocol may still pay one."
)
UNSOLVED = (
    "Only {:,} of the {:,} sites were solved afresh. A site with a small share can still be the "
    "only one that measures something: name it, or solve more, to see what its leaving costs."
)


def of_sites(values: SiteValues, notes: bool = True) -> Report:
    bound, sites = values.bound, values.sites
    solved = [site for site in sites if site.leaves is not None]
    lead = [f"As the study stands, {phrases.floor(bound)}."]
    if bound.value == math.inf:
        lead.append("No site informs some part of the target, so there are no marginal values.")
    elif len(solved) > 1:
        lead.append(_most_missed(values, solved))
    reading = [SLOPES, phrases.NO_PROMISE]
    reading += [NO_COST] * any(site.limit == "sample size" for site in sites)
    large = sum(site.limit is not None for site in sites)
    reading += [UNSOLVED.format(len(solved), len(sites))] * (len(solved) < large)
    sections = [
        *([_scenarios(values, solved)] if solved else []),
        *([_marginal(values)] if bound.value < math.inf else []),
        Section("Reading this", reading),
    ]
    return phrases.report(bound.problem, lead, sections, values.assumptions, values.notes * notes)


def sites_json(values: SiteValues) -> dict[str, Any]:
    return {
        **phrases.floor_json(values.bound),
        "strength": values.strength,
        "constants": values.bound.certificate.constants,
        "times": values.times,
        "sites": [
            {key: json_number(value) for key, value in asdict(site).items()}
            for site in values.sites
        ],
        **phrases.closing_json(values.bound.problem, values.assumptions, values.notes),
    }


def save_csv(values: SiteValues, path: storage.FilePath) -> None:
    rows = [
        [
            *(spreadsheet.floor(x) if key in FLOORS else x for key, x in asdict(site).items()),
            values.strength,
        ]
        for site in values.sites
    ]
    spreadsheet.save(path, [[*(field.name for field in fields(Site)), "strength"], *rows])


def _most_missed(values: SiteValues, solved: list[Site]) -> str:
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


def _scenarios(values: SiteValues, solved: list[Site]) -> Section:
    def cell(value: float | None) -> str:
        if value is None or math.inf in (value, values.bound.value) or not values.bound.value:
            return phrases.root(value) or "public"
        change = round(math.sqrt(value / values.bound.value) - 1, 3) + 0.0
        return f"{phrases.root(value)} {f'({change:+.1%})':>8}"

    rows = [
        (
            site.name + f" (1 of {site.count:,} leaves)" * (site.count > 1),
            *(cell(getattr(site, key)) for key in FLOORS),
        )
        for site in solved
    ]
    times = f"{values.times:g}"
    header = ("name", "leaves", f"has {times} times its n", f"has {times} times its budget")
    return Section("The root floor if one site", Table(header, rows, "lrrr"))


def _marginal(values: SiteValues) -> Section:
    title = "Marginal values"
    if len(values.sites) > SMALL_STUDY:
        title += f": the {SMALL_STUDY} of {len(values.sites):,} sites that supply most"
    rows = [
        (
            s.name,
            f"{s.n:,}",
            phrases.cell(s.share, ".1%"),
            *(phrases.cell(slope, ".3g") for slope in (s.n_slope, s.budget_slope)),
            s.limit or phrases.WITHHELD,
        )
        for s in values.sites[:SMALL_STUDY]
    ]
    header = ("name", "n", "share", "n slope", "budget slope", "limit")
    return Section(title, Table(header, rows, "lrrrrl"))
