"""The page on what is asked, and on who takes part."""

import math
from fractions import Fraction
from itertools import compress

from vantrees.base.checks import some
from vantrees.base.rounding import root_down, rounded_down
from vantrees.bounds import phrases
from vantrees.bounds.readings import Reading
from vantrees.display.page import Block
from vantrees.display.report import Table
from vantrees.dossier.dossiers import Dossier
from vantrees.numerics.matrices import Diagonal
from vantrees.planning.dials import listing
from vantrees.planning.enough_report import exact
from vantrees.planning.plans import Plan
from vantrees.planning.site_values import SMALL_STUDY
from vantrees.study.bits import has_bits
from vantrees.study.function_priors import FunctionPrior
from vantrees.tables.report import SMALL


def asked(dossier: Dossier) -> list[Block]:
    bound, plan = dossier.bound, dossier.plan
    text = f"The study plans to use {size(dossier)} to estimate {subject(dossier)}."
    if dossier._target:
        text += f" It assumes {effect(dossier._target)}."
    text += bits(dossier)
    if plan:
        text += f" Can it reach {goal(plan)} while it keeps its promise of privacy?"
    else:
        text += " How precise can it be while it keeps its promise of privacy?"
    if plan and plan.target_power:
        text += " The power is the chance that the study detects the assumed effect, if it is real."
    elif phrases.error(bound.problem) == "standard error":
        text += " The standard error is the typical distance of the estimate from the truth."
    else:
        text += (
            " The root mean squared error is the typical distance of an estimate from the truth."
        )
        text += " It adds up the targets' errors, as the study weights them." * (
            bound.problem._terms > 1 and bound.resolution is None
        )
    return [text]


def parts(dossier: Dossier) -> list[Block]:
    if dossier.sites is None:
        return []
    sites, plan, noun = dossier.sites.sites, dossier.plan, dossier._noun
    shown, is_pooled = sites[:SMALL_STUDY], dossier.bound._is_pooled
    error = phrases.error(dossier._study)
    columns = {
        "Site": [s.name + f" (each of {s.count:,})" * (s.count > 1) for s in shown],
        f"Planned {noun}": [f"{s.n:,}" for s in shown],
    }
    text = f"The floor on the {error} is {floor(dossier.bound.value)} with every site."
    if plan and plan.sufficient:
        factor = Fraction(repr(plan.sufficient.factor))
        columns["Enough"] = [f"{math.ceil(factor * s.n):,}" for s in shown]
    if is_pooled:
        text += " The sites share one noise, so none has a worth or a share of its own."
    else:
        limits = "privacy" + " and no limit on bits" * has_bits(dossier._study)
        columns["Worth"] = [phrases.worth(s.worth) or phrases.WITHHELD for s in shown]
        columns["Share"] = [phrases.cell(s.share, ".0%") for s in shown]
        text += (
            f" A site's worth is the number of {noun} that would tell as much with no {limits}. "
            "Its share is its part of the information behind the floor."
        )
    columns["Floor if it leaves"] = ["" if s.leaves is None else floor(s.leaves) for s in shown]
    text += f" These are {len(shown)} of the {len(sites):,} entries." * (len(shown) < len(sites))
    text += f" {SMALL}" * any(client._is_small for client in dossier._study.clients)
    rows = list(zip(*columns.values(), strict=True))
    return [text, Table(list(columns), rows, "l" + "r" * (len(columns) - 1))]


def size(dossier: Dossier) -> str:
    count = sum(client.count for _, client in dossier._members)
    return f"{dossier._total:,} {dossier._noun} at {count:,} site{'s' * (count > 1)}"


def bits(dossier: Dossier) -> str:
    """A sentence to add, if there is such a limit. A floor that counts it is false without it."""
    sites: dict[int, list[str]] = {}
    for name, client in dossier._members:
        if client.bits is not None:
            sites.setdefault(client.bits, []).append(name)
    limits = [
        f"{most:,} bit{'s' * (most != 1)} at "
        + ("each site" if len(names) == len(dossier._members) else listing(names))
        for most, names in sorted(sites.items())
    ]
    return f" All that a site sends is limited to {some(limits)}." if limits else ""


def subject(dossier: Dossier) -> str:
    """It names no coefficient that would tell a row."""
    problem = dossier.bound.problem
    weights, model = problem.loss_weights, ""
    if problem._is_assumed:
        name = problem._populations[0].model.replace("-", " ").replace("poisson", "Poisson")
        model = f" in a {name} model"
    if isinstance(problem.prior, FunctionPrior):
        return "a curve"
    if dossier._target:
        return dossier._target._subject + model
    if not isinstance(weights, Diagonal):
        return f"{'a combination' if problem._terms == 1 else 'combinations'} of the parameters"
    names = list(compress(problem.parameters, weights.diagonal(problem.dim)))
    counted = f"{len(names):,} parameter{'s' * (len(names) > 1)}"
    is_named = problem._exposed.isdisjoint(names) and not names[0].startswith("theta[")
    return counted + f" ({listing(names, 8)})" * is_named + model


def effect(target: Reading) -> str:
    if target.ratio is None:
        return f"a value of {target.assumed:.4g}"
    return f"{'an' if target.scale == 'odds ratio' else 'a'} {target.scale} of {target.ratio:.4g}"


def goal(plan: Plan) -> str:
    if plan.target_power:
        return f"a power of {100 * plan.target_power:g}% (two-sided level {plan.alpha:g})"
    return f"a {phrases.error(plan._study)} of {exact(plan.target_rmse)}"


def floor(value: float) -> str:
    """A floor on the mean squared error, as one on its root."""
    return rounded_down(root_down(value), 3)
