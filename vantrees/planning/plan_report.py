"""What a report on a plan says."""

import math
from typing import Any

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.bounds import phrases
from vantrees.bounds.report import SHOWN_CLIENTS
from vantrees.display.report import Report, Section, Table
from vantrees.planning import dials
from vantrees.planning.dials import Dial
from vantrees.planning.plans import Plan, Variant
from vantrees.study.function_priors import Unseen
from vantrees.study.rules import Study
from vantrees.study.schema import json_number

NOUNS = {"n": "sample size", "count": "number of clients"}
REMEDIES = {
    "budget": "Looser budgets: the target is no longer ruled out at {} times every budget.",
    "n": "More data: the target is no longer ruled out at {} times every n, on today's budgets.",
    "count": "More clients: the target is no longer ruled out with {} times as many of each.",
}
NO_COST = (
    "As stated, the bound sees no cost of privacy, so looser budgets cannot lower it. A real "
    "protocol may still pay one."
)


def of_plan(plan: Plan, notes: bool = True) -> Report:
    verdict = f"a root mean squared error of {_exact(plan.target_rmse)} is {{}}ruled out"
    lead = [
        (
            phrases.claim(verdict.format(""), plan.bound.strength)
            if plan.ruled_out
            else verdict.format("not ").capitalize()
        )
        + f": as the study stands, {phrases.floor(plan.bound)}."
    ]
    sections = []
    if plan._dial:
        lead.append(_threshold(plan, plan._dial))
        sections += [_values(plan, plan._dial), Section("What would help", advice(plan))]
    limits = {client.limit for client in plan.bound.clients}
    reading = [
        phrases.NO_PROMISE,
        *[NO_COST] * ("sample size" in limits and not limits & {"privacy", None}),
    ]
    sections.append(Section("Reading this", reading))
    return phrases.report(plan._study, lead, sections, plan.assumptions, plan.notes * notes)


def plan_json(plan: Plan) -> dict[str, Any]:
    content: dict[str, Any] = {
        "ruled_out": plan.ruled_out,
        "target_rmse": plan.target_rmse,
        **phrases.floor_json(plan.bound),
        "strength": plan.strength,
        "constants": plan.bound.certificate.constants,
    }
    if plan._dial and plan.factor is not None:
        content |= {
            "vary": plan._dial.quantity,
            "factor": json_number(plan.factor),
            "last_ruled_out": _variant_json(plan.last_ruled_out, plan._dial, plan),
            "first_not_ruled_out": _variant_json(plan.first_not_ruled_out, plan._dial, plan),
            "remedies": plan.remedies,
            "advice": advice(plan),
        }
    return content | phrases.closing_json(plan._study, plan.assumptions, plan.notes)


def advice(plan: Plan) -> list[str]:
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
    names = dials.names(plan._study)
    where = f" at {dials.listing([names[p] for p in dial.places])}" * (
        len(dial.places) < len(names)
    )
    last, noun = plan.last_ruled_out, NOUNS.get(dial.quantity, "budget")
    if last is None:
        least = "1" if dial.is_whole else "the least value"
        return f"No multiple of today's {dial.quantity}{where} is ruled out, not even {least}."
    if plan.factor == math.inf:
        limit = (
            "however large it grows"
            if dial.is_whole
            else f"even with no privacy{where and ' there'}"
        )
        sentence = (
            f"no {noun}{where} is enough: {limit}, the floor is {phrases.root(last.bound.value)}."
        )
    else:
        sentence = (
            f"it is ruled out up to {_multiple(last.factor)} times today's {dial.quantity}{where}"
            + _in_short(last, dial)
            + (", and not at the next value." if plan.first_not_ruled_out else ".")
        )
    return phrases.claim(sentence, plan.strength)


def _in_short(variant: Variant, dial: Dial) -> str:
    """The planner's own number, where one says it all."""
    if dial.is_whole:
        return f" ({_total(variant, dial):,} in all)"
    clients = (variant.study.clients[place] for place in dial.places)
    (key, value), *others = {(dial.key(client), dial.value(client)) for client in clients}
    return "" if others or isinstance(value, tuple) else f" ({key} = {_exact(value)})"


def _sites(study: Study, dial: Dial) -> list[int]:
    """One entry for each site that varies."""
    return [places[0] for places in dials.by_site(study, dial.places)]


def _values(plan: Plan, dial: Dial) -> Section:
    variants = {
        "today": Variant(1, plan._study, plan.bound),
        "last ruled out": plan.last_ruled_out,
        "first not ruled out": plan.first_not_ruled_out,
    }
    if plan.factor == math.inf:
        return Section("", ())
    shown = {title: variant for title, variant in variants.items() if variant}
    names, title = dials.names(plan._study), f"Values of {dial.quantity}"
    places = _sites(plan._study, dial)
    rows = [
        (
            names[p] + f" ({dial.key(plan._study.clients[p])})" * (dial.quantity == "budget"),
            *(_exact(dial.value(v.study.clients[p])) for v in shown.values()),
        )
        for p in places
    ]
    if len(rows) > 1 and dial.quantity != "budget" and len({row[1:] for row in rows}) == 1:
        rows = [(f"each of {len(rows):,}", *rows[0][1:])]
    elif len(rows) > SHOWN_CLIENTS:
        title += f": the first {SHOWN_CLIENTS} of {len(rows):,} clients"
        del rows[SHOWN_CLIENTS:]
    if dial.is_whole and len(places) > 1:
        rows.append(("in all", *(_exact(_total(v, dial)) for v in shown.values())))
    # Enough digits to tell the two neighbours from the target between them.
    rows.append(("root floor", *(rounded_down(v.bound.rmse, 8) for v in shown.values())))
    return Section(title, Table(("", *shown), rows, "l" + "r" * len(shown)))


def _total(variant: Variant, dial: Dial) -> int:
    clients = (variant.study.clients[place] for place in _sites(variant.study, dial))
    return sum(c.count * (c.n if dial.quantity == "n" else 1) for c in clients)


def _variant_json(variant: Variant | None, dial: Dial, plan: Plan) -> dict[str, Any] | None:
    if variant is None:
        return None
    names, today, then = dials.names(plan._study), plan._study.clients, variant.study.clients
    return {
        "factor": json_number(variant.factor),
        **phrases.floor_json(variant.bound),
        "clients": [
            {"name": names[place], dial.key(today[place]): json_number(dial.value(then[place]))}
            for place in _sites(plan._study, dial)
        ],
    }


def _multiple(factor: float) -> str:
    """Five digits are exact for a budget, and are rounded down for a ratio of whole numbers."""
    return rounded_down(math.nextafter(factor, math.inf), 5)


def _enough(factor: float) -> str:
    return rounded_up(math.nextafter(factor, 0), 5)


def _exact(value: Any) -> str:
    """Text that reads back as the same value."""
    if isinstance(value, tuple):
        return f"{_exact(value[0])}, ..."
    return repr(value).removesuffix(".0")
