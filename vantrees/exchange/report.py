"""What the commands of a run say."""

import math
from collections.abc import Iterator

from vantrees.base.checks import some
from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.display.json import json_keys
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.exchange.results import Answer, Progress

ASKED = {
    "Scores": "how far the records lie from the coordinator's present guess",
    "Slopes": "how the covariates are spread",
    "Count": "how many records can be used",
}


def _ratios(run: Progress) -> dict[str, object]:
    """For JSON."""
    names = [name for name, scale in run.scale.items() if scale]
    ends = {name: run.interval[name] for name in names}
    return {
        "ratio": {name: _exp(run.estimate[name]) for name in names},
        "ratio_interval": {name: own and list(map(_exp, own)) for name, own in ends.items()},
    }


json_keys(Progress, merge=[_ratios])


@report_of.register
def of_answer(answer: Answer) -> Report:
    asked, form = answer._asked, answer._asked.form
    budget = ", ".join(f"{key} = {value:g}" for key, value in answer.budget.items())
    columns = [*form.variables, *filter(None, [form.outcome, form.time])]
    unit = f"all rows of one {answer._subject}" if answer._subject else "one row"
    lead = [
        f"Round {answer.round} asks {answer.site} for noisy sums, toward a {form.model} model of "
        f"{form.outcome}.",
        f"That costs {answer.cost:.1%} of the budget of {budget}. With it {answer.spent:.1%} is "
        f"spent, and the later rounds will ask for {answer.later:.1%}.",
        _outcome(answer),
    ]
    rows = [
        (ASKED[type(one.request).__name__], str(len(one.null)), f"{one.scale:.3g}")
        for one in asked.sums
    ]
    lines = [
        f"Columns read: {some(columns, 100)}.",
        f"The noise is {asked.law.capitalize()}, and hides {unit}, which moves a sum by at most 2.",
        f"Beside the sums, only the declared size of {answer.n:,} is sent.",
    ]
    table = Table(("a sum of", "numbers", "scale of the noise"), rows, "lrr")
    return Report(lead, [Section("What is asked", table), Section("How", lines)], answer.notes)


def _outcome(answer: Answer) -> str:
    if answer.path is None:
        return "This was a dry run. Nothing was spent or written."
    if answer.is_repeated:
        return f"It was answered before, so nothing more was spent. Send {answer.path} again."
    ledger = f" {answer.ledger} is a new ledger: keep it, for every study of these people."
    return f"Send {answer.path} to the coordinator." + ledger * answer.is_new


@report_of.register
def of_progress(run: Progress) -> Report:
    if not run.done:
        lead = [
            f"Round {run.round} of {run.rounds} is waiting for {some(run.waiting, 12)}.",
            f"Their requests are in {run.folder}. Each answers with `vantrees run answer`, and "
            "then you run `vantrees run collect`.",
        ]
        return Report(lead, notes=run.notes)
    has_ratios = any(run.scale.values())
    header = ["target", "estimate", "standard error", "95% interval"]
    header += [next(filter(None, run.scale.values())), "its interval"] if has_ratios else []
    header += ["floor", "times that"]
    rows = [list(_row(run, name, has_ratios)) for name in run.estimate]
    spent = [
        (
            site.name,
            f"{site.n:,}",
            f"{site.rounds} of {run.rounds}" + ", then dropped" * site.dropped,
            f"rho = {rounded_up(site.rho, 3)}"
            if site.rho
            else f"epsilon = {rounded_up(site.epsilon or 0, 3)}" * bool(site.epsilon),
        )
        for site in run.sites
    ]
    sections = [
        Section("Estimates", Table(header, rows, "l" + "r" * (len(header) - 1))),
        Section("What each site spent", Table(("site", "n", "rounds", "spent"), spent, "lrll")),
        Section("Assumptions", run.assumptions),
    ]
    lead = [
        "The run is done. Its standard errors count both sampling and the noise.",
        f"The floor is on the standard error of the study as it was planned ({run.strength}). With "
        "other coefficients, sizes or patients, a run's can be lower.",
    ]
    return Report(lead, sections, run.notes)


def _row(run: Progress, name: str, has_ratios: bool) -> Iterator[str]:
    value, error, ends = run.estimate[name], run.standard_error[name], run.interval[name]
    yield from (name, f"{value:.4g}", f"{error:.3g}" if error else "too few data")
    yield "{:.3g} to {:.3g}".format(*ends) if ends else "none"
    if has_ratios:
        yield f"{_exp(value):.3g}" if run.scale[name] else ""
        yield "{:.3g} to {:.3g}".format(*map(_exp, ends)) if ends and run.scale[name] else ""
    yield from (rounded_down(run.floor[name], 3), f"{error / run.floor[name]:.2f}" if error else "")


def _exp(x: float) -> float:
    return math.exp(min(x, 700))
