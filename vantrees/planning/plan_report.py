"""What a report on a plan says."""

import math

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.bounds import guarantee_line, phrases
from vantrees.bounds.findings import COSTLY
from vantrees.bounds.report import SHOWN_CLIENTS
from vantrees.bounds.results import Bound
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.planning import enough_report
from vantrees.planning.dials import Dial
from vantrees.planning.enough_report import exact, in_short
from vantrees.planning.goals import NORMAL
from vantrees.planning.plans import Plan, Variant
from vantrees.study.function_priors import Unseen
from vantrees.tables.report import audit_of

SEARCHED = "factor last_ruled_out first_not_ruled_out remedies"  # in JSON only if one was varied
NOUNS = {"n": "sample size", "count": "number of clients", "bits": "number of bits"}
REMEDIES = {
    "budget": "Looser budgets: the target is no longer ruled out at {} times every budget.",
    "n": "More data: the target is no longer ruled out at {} times every n, on today's budgets.",
    "count": "More clients: the target is no longer ruled out with {} times as many of each.",
    "bits": "More bits: the target is no longer ruled out at {} times every limit on bits.",
}


@report_of.register
def of_plan(plan: Plan) -> Report:
    lead, sections = [_verdict(plan)], []
    if plan._dial:
        lead.append(_threshold(plan, plan._dial))
        sections += [_values(plan, plan._dial), Section("What would help", _advice(plan))]
    lead += enough_report.lines(plan)
    if plan.bound._is_sharp:
        lead.append(f"The sharp bound is {phrases.OURS}.{_by_the_paper(plan._cheaply_published)}")
    no_cost = f"As stated, {phrases.NO_COST[plan.bound.certificate.constants]}"
    limits = {client.limit for client in plan.bound.clients}
    reading = [
        *enough_report.reading(plan),
        *[no_cost] * ("sample size" in limits and not limits & {*COSTLY, None}),
        *guarantee_line.lines(plan._study),
    ]
    sections.append(Section("Reading this", reading))
    return phrases.report(plan._study, lead, sections, _assumptions(plan), _notes(plan))


def _verdict(plan: Plan) -> str:
    error = f"a {phrases.error(plan._study)} of"
    target, floor = f"{error} {exact(plan.target_rmse)}", phrases.floor(plan.bound)
    if plan.target_power:
        target = f"a power of {100 * plan.target_power:g}% at the level {plan.alpha:g}"
        floor += f", and that power takes {rounded_up(plan.target_rmse, 6)} or less"
    if plan.ruled_out:
        return _claim(plan, f"{target} is ruled out: as the study stands, {floor}.", plan.bound)
    return f"A{target[1:]} is not ruled out: as the study stands, {floor}."


def _claim(plan: Plan, sentence: str, about: Plan | Bound) -> str:
    if plan.target_power and set(about._unproved) <= {NORMAL}:
        return f"By the normal approximation, {sentence}"
    return phrases.claim(sentence, about.strength)


def _by_the_paper(plan: Plan | None) -> str:
    if plan is None:
        return ""
    line = f" The paper's floor is {phrases.root(plan.bound.value)}"
    if not (plan._dial and plan.last_ruled_out):
        where = f" at any {plan._dial.quantity}" if plan._dial else ""
        return (
            f"{line}, and {'rules' if plan.ruled_out else 'does not rule'} the target out{where}."
        )
    if plan.factor == math.inf:
        return f"{line}, and by it too no {NOUNS.get(plan._dial.quantity, 'budget')} is enough."
    last = plan.last_ruled_out
    return (
        f"{line}, and rules the target out up to {_multiple(last.factor)} times"
        f"{in_short(last, plan._dial)}."
    )


def _assumptions(plan: Plan) -> tuple[str, ...]:
    return *plan.assumptions, *plan._search.assumptions


def _notes(plan: Plan) -> tuple[str, ...]:
    return *plan.notes, *plan._search.notes


def _published(plan: Plan) -> dict[str, object]:
    if (paper := plan._cheaply_published) is None:
        return {}
    found = {"lower_bound": paper.bound.value, "ruled_out": paper.ruled_out}
    return {"published": found | ({"factor": paper.factor} if paper._dial else {})}


def _search(plan: Plan) -> dict[str, object]:
    if plan._dial is None:
        return {}
    found = {key: getattr(plan, key) for key in SEARCHED.split()}
    return {"vary": plan._dial.quantity, **found, "advice": _advice(plan)}


json_keys(
    Variant,
    omit="study bound",
    clients=lambda variant: [{"name": s.name, s.field: s.value} for s in variant._settings],
    **phrases.FLOOR,
)
json_keys(
    Plan,
    omit=f"bound {SEARCHED}",
    merge=[_search, _published, lambda plan: audit_of(plan._study)],
    **phrases.FLOOR,
    strength="strength",
    constants="bound.certificate.constants",
    assumptions=_assumptions,
    notes=_notes,
    target_power="target_power",
    alpha="alpha",
    sufficient=enough_report.table,
)


def _advice(plan: Plan) -> list[str]:
    """What would help, where no multiple is enough."""
    if plan.factor != math.inf or not (plan.last_ruled_out and plan._dial):
        return []
    limit = plan.last_ruled_out.bound
    lines = [REMEDIES[name].format(_enough(x)) for name, x in plan.remedies.items()]
    if isinstance(limit.problem.prior, Unseen):
        lines.append("A finer grid: the points at which curves are measured set this floor.")
    elif plan._plateau and not lines:
        directions = plan._plateau.bound.directions
        weakest = "".join(f" (mostly {next(iter(d.entries))})" for d in directions[:1])
        lines.append(
            f"Other data: the target counts something{weakest} on which these clients send no "
            "information, however many observations they have. Add a site that measures it, or "
            "leave it out of the target."
        )
    if limit.value < math.inf:
        lines.append(
            f"A wider target: above about {phrases.root(limit.value)}, a large enough "
            f"{NOUNS.get(plan._dial.quantity, 'budget')} is not ruled out."
        )
    return lines


def _threshold(plan: Plan, dial: Dial) -> str:
    last, noun, where = plan.last_ruled_out, NOUNS.get(dial.quantity, "budget"), dial.where
    if last is None and dial.is_whole:
        return f"It is not ruled out even with the least {noun}{where}."
    if last is None:
        return (
            f"It is not ruled out at any multiple of today's {dial.quantity}{where}, however small."
        )
    if plan.factor == math.inf:
        unbounded = f"even with no {'limit' if dial.is_whole else 'privacy'}{where and ' there'}"
        limit = unbounded if dial.is_limit else "however large it grows"
        floor = phrases.root(last.bound.value)
        sentence = f"no {noun}{where} is enough: {limit}, the floor is {floor}."
    else:
        sentence = (
            f"it is ruled out up to {_multiple(last.factor)} times today's {dial.quantity}{where}"
            + in_short(last, dial)
            + (", and not at the next value." if plan.first_not_ruled_out else ".")
        )
    return _claim(plan, sentence, plan)


def _values(plan: Plan, dial: Dial) -> Section:
    variants = {
        "today": Variant(1, plan._study, plan.bound, _dial=dial),
        "last ruled out": plan.last_ruled_out,
        "first not ruled out": plan.first_not_ruled_out,
        "enough": plan._tried if plan.sufficient else None,
    }
    if plan.factor == math.inf:
        return Section("", ())
    shown = {title: variant for title, variant in variants.items() if variant}
    title = f"Values of {dial.quantity}"
    sites = list(zip(*(variant._settings for variant in shown.values()), strict=True))
    rows = [
        (
            site[0].name + f" ({site[0].field})" * (dial.quantity == "budget"),
            *(exact(setting.value) for setting in site),
        )
        for site in sites
    ]
    if len(rows) > 1 and dial.quantity != "budget" and len({row[1:] for row in rows}) == 1:
        rows = [(f"each of {len(rows):,}", *rows[0][1:])]
    elif len(rows) > SHOWN_CLIENTS:
        title += f": the first {SHOWN_CLIENTS} of {len(rows):,} clients"
        del rows[SHOWN_CLIENTS:]
    if not dial.is_limit and len(sites) > 1:
        rows.append(("in all", *(exact(v._total) for v in shown.values())))
    # Enough digits to tell the two neighbours from the target between them.
    rows.append(
        (phrases.root_floor(plan._study), *(rounded_down(v.bound.rmse, 8) for v in shown.values()))
    )
    return Section(title, Table(("", *shown), rows, "l" + "r" * len(shown)))


def _multiple(factor: float) -> str:
    """Five digits are exact for a budget, and are rounded down for a ratio of whole numbers."""
    return rounded_down(factor and math.nextafter(factor, math.inf), 5)


def _enough(factor: float) -> str:
    return rounded_up(math.nextafter(factor, 0), 5)
