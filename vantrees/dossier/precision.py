"""The page on what is impossible, what is enough, and what trust would buy."""

import math

from vantrees.bounds import assumed_report, phrases, readings
from vantrees.display.page import Block
from vantrees.display.report import Table
from vantrees.dossier.dossiers import Dossier
from vantrees.dossier.question import floor, goal
from vantrees.planning import enough_report, plan_report
from vantrees.planning.goals import NORMAL
from vantrees.planning.plans import Plan
from vantrees.planning.sufficient import Sufficient
from vantrees.study.bits import REAL_NUMBERS, has_bits

STRENGTHS = {
    "certified": "This floor is certified: every step from the theorem to the number was checked "
    "by computer, with rounding on the safe side.",
    "numerical": "This floor is numerical: it rests on a step that is not proved, which is named "
    "under Assumptions.",
}
WHOSE = {
    "sharp": "The theorem is the sharp bound of vantrees, which is not peer reviewed.",
    "published": "The floor uses the constants of the paper that is cited below.",
}
UNBIASED = (
    "It is for unbiased estimates, where the coefficients are as assumed. An estimate that leans "
    "toward a guess can vary less, and is wrong where the guess is."
)
SCOPES = {
    "worst-case": "It is on the worst case over the stated range of the parameters.",
    "average": "It is on the average over the stated prior.",
    "assumed": UNBIASED,
}


def summary(dossier: Dossier) -> dict[str, str]:
    answers = {"Impossible": f"{claim(dossier)} ({dossier.bound.strength})."}
    if plan := dossier.plan:
        answers["Impossible"] += f" {verdict(dossier, plan)}"
        if plan._search.last:
            answers["Enough"] = reached(dossier, plan, plan._search.last)
    return answers


def claim(dossier: Dossier) -> str:
    bound, anyone = dossier.bound, phrases.anyone(dossier._study)
    text = f"no {anyone} can have a {phrases.error(bound.problem)} below {floor(bound.value)}"
    if bound.value == math.inf:
        text = f"no {anyone} has a finite error: the sites tell nothing of some part of the target"
    return phrases.claim(f"as the study is planned, {text}", bound.strength)


def verdict(dossier: Dossier, plan: Plan) -> str:
    """For the planned size, and for others."""
    last, planned = plan.last_ruled_out, f"the planned {dossier._total:,}"
    if last is None:
        return f"A{goal(plan)[1:]} is not ruled out, even with fewer {dossier._noun}."
    if plan.factor == math.inf:
        text = f"{goal(plan)} is ruled out with any number of {dossier._noun} at these sites."
    else:
        text = (
            f"{goal(plan)} is ruled out with up to {last._total:,} {dossier._noun} in the planned "
            f"proportions, {'and so with' if plan.ruled_out else 'but not with'} {planned}."
        )
    if not plan.target_power:
        return phrases.claim(text, plan.strength)
    is_proved = set(plan._unproved) <= {NORMAL}
    return (
        f"By the normal approximation{', and if the unproved steps hold' * (not is_proved)}, {text}"
    )


def reached(dossier: Dossier, plan: Plan, last: Sufficient) -> str:
    assert plan._tried
    did = f"a {phrases.error(plan._study)} of {last.rmse:.3g}"
    if plan.target_power:
        did = f"a power of {last.power:.1%}"
    text = (
        f"With {plan._tried._total:,} {dossier._noun}, a private protocol had {did} "
        f"(measured in {last.trials:,} simulated studies)."
    )
    if not plan.sufficient:
        text = f"No size was shown to be enough. {text}"
    elif (more := plan._tried._total - dossier._total) > 0:
        text += f" That is {more:,} more than planned."
    else:
        text += f" The planned {dossier._total:,} are enough."
    # Under a prior it may protect less than the page promises, so that is said with the number.
    return " ".join([text, *plan._search.assumptions * (dossier.bound.scope != "assumed")])


def impossible(dossier: Dossier) -> list[Block]:
    bound, plan = dossier.bound, dossier.plan
    text = f"{claim(dossier)}."
    if bound.value < math.inf:
        text += (
            " This limit is called the floor. It holds for every protocol that keeps the budgets, "
            "however it is designed and however many rounds it takes."
        )
        if any(client.bits is not None for client in bound.clients):
            text += " It also counts the limit on the bits that a site may send."
    lines = [assumed_report._interval(dossier._target)] if dossier._target else []
    if bound.scope == "assumed" and bound.value < math.inf:
        lines += assumed_report._cost(bound)
    lines += [verdict(dossier, plan)] if plan else []
    lines += plan_report._advice(plan) if plan else []
    several = assumed_report.sections(bound)[:-1] if len(bound.targets) > 1 else []
    labels = STRENGTHS[bound.strength], WHOSE[bound.certificate.constants], SCOPES[bound.scope]
    return [text, lines, *several, " ".join(labels)]


def enough(dossier: Dossier) -> list[Block]:
    plan, blocks = dossier.plan, list[Block]()
    if dossier.sweep is None:
        return []
    if plan is None:
        blocks.append("No goal was stated, so no size was sought. To state one, give --rmse.")
    elif plan.factor == math.inf:
        blocks.append(f"No number of {dossier._noun} at these sites is enough.")
    elif (last := plan._search.last) is None:
        why = f": {REAL_NUMBERS}" if has_bits(dossier._study) else "."
        blocks.append(f"No protocol was simulated, so this is not known{why} {phrases.NO_PROMISE}")
    else:
        text = f"{reached(dossier, plan, last)} The protocol is called {last.protocol}."
        if last.coverage is not None:
            text += f" Its 95% interval held the true value in {last.coverage:.1%} of the studies."
        blocks += [text, " ".join(enough_report.reading(plan))]
    return [*blocks[:1], _as_planned(dossier), *blocks[1:]]


def _as_planned(dossier: Dossier) -> str:
    """From the figure's own point."""
    if not (dossier.sweep and dossier.sweep.is_simulated):
        return ""
    row = next(row for row in dossier.sweep.rows if row[dossier.sweep.keys[0]] == 1)
    text = f"a {phrases.error(dossier._study)} of about {math.sqrt(row['risk']):.3g}"
    if dossier.plan and dossier.plan.target_power:
        text += f" and a power of about {row['power']:.0%}"
    return f"With the planned {dossier._total:,}, a shorter simulation measured {text}."


def trusted(dossier: Dossier) -> list[Block]:
    bound = dossier.bound
    if bound.value == math.inf:
        return []
    others, is_pooled = bound.comparisons, bound._is_pooled
    floors = {
        "No trusted server" + " (as planned)" * (not is_pooled): others.get(
            "no_trust", bound.value
        ),
        "A trusted server" + " (as planned)" * is_pooled: (
            bound.value if is_pooled else others["curator"]
        ),
        "No privacy" + ", but the limit on bits" * has_bits(dossier._study): others["no_privacy"],
    }
    header = ["Setting", f"Floor on the {phrases.error(bound.problem)}"]
    rows = [[name, floor(value)] for name, value in floors.items()]
    if dossier._target:
        found = [readings.reading(bound.problem, value) for value in floors.values()]
        header.append("95% interval, at best" + f" ({found[0].scale})" * bool(found[0].scale))
        for row, reading in zip(rows, found, strict=True):
            row.append(" to ".join(assumed_report._ends(reading)))
    return [
        "Without trust, each site adds its own noise. A trusted server, or secure aggregation, "
        "needs only one noise for all. The price is that the promise then rests on that server, or "
        "on every site doing its part. Each number is a floor, and not what a protocol reached.",
        Table(header, rows, "lrr"[: len(header)]),
    ]
