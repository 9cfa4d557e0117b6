"""What a report on a floor at assumed coefficients says, in the units of a study's own report."""

import math

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.bounds import findings, phrases, readings
from vantrees.bounds.readings import Reading
from vantrees.bounds.results import Bound
from vantrees.display.report import Section, Table
from vantrees.study.outcomes import Gaussian
from vantrees.study.problem import Problem

NAMED, SHOWN = 3, 20  # targets in the first line, and coefficients in a table
MEANING = (
    "The floor is for unbiased estimates, where the coefficients are as assumed. An estimate that "
    "leans toward a guess can vary less, and is wrong where the guess is.",
    "With [prior] in place of [assume], the floor holds for every estimate, in the worst case over "
    "a range of coefficients. It sees neither the event rate nor the cost of hiding covariates.",
    "An interval here is the estimate plus or minus 1.96 standard errors. " + phrases.NO_PROMISE,
)


def lead(bound: Bound) -> list[str]:
    """Three lines for a clinician, and the floor itself."""
    shown = list(bound.targets.values())
    floor = f"{rounded_down(bound.value)} ({bound.strength}; relative gap {rounded_up(bound.gap)})"
    if bound.problem._terms == 1:
        error = rounded_down(bound.rmse, 3)
        what = shown[0]._subject if shown else "the target"
        claim = f"no unbiased estimate of {what} can have a standard error below {error}."
        lines = [*map(_interval, shown), *_cost(bound), f"Lower bound on the variance: {floor}."]
    else:
        errors = [f"{rounded_down(x.standard_error, 3)} for {x.name}" for x in shown[:NAMED]]
        more = f" The table has all {len(shown)} targets." * (len(shown) > NAMED)
        claim = f"no unbiased estimate can have a standard error below {', '.join(errors)}.{more}"
        each = "Each holds even if all budgets serve that one alone. Together they may cost more."
        if not shown:
            root = phrases.root(bound.value)
            claim = f"no unbiased estimate can have a root mean squared error below {root}."
        weights = bound.problem.loss_weights.values
        is_sum = weights.ndim < 2 and {*weights.flat} <= {0, 1}
        what = "the sum of their variances" if is_sum else "the error as [loss] weights it"
        summed = f"Lower bound on {what}: {floor}."
        lines = [*[each] * bool(shown), *_cost(bound), summed]
    return [phrases.claim(claim, bound.strength), *lines]


def sections(bound: Bound) -> list[Section]:
    several = [_targets(list(bound.targets.values()))] if len(bound.targets) > 1 else []
    return [*several, _coefficients(bound.problem)]


def comparisons(bound: Bound, values: dict[str, float]) -> Section:
    """For one target."""
    header, rows = ["", "variance", "standard error"], []
    for title, value in values.items():
        rows.append([title, rounded_down(value), phrases.root(value)])
        if bound.targets:
            reading = readings.reading(bound.problem, value)
            rows[-1] += [rounded_down(reading.width, 3), " to ".join(_ends(reading))]
    for target in bound.targets.values():
        header += ["95% width", target.scale or "interval"]
    return Section("Lower bounds compared", Table(header, rows, "lrrrl"[: len(header)]))


def _ends(reading: Reading) -> tuple[str, str]:
    """Of its interval, as ratios if there are any. They are rounded inward."""
    low, high = reading.ratio_interval or reading.interval
    apart = max(abs(low), abs(high)) / (high - low) if low < high < math.inf else 1
    digits = min(3 + max(math.floor(math.log10(apart)), 0), 15)
    return rounded_up(low, digits), rounded_down(high, digits)


def _interval(reading: Reading) -> str:
    span = "from {} to {}".format(*_ends(reading))
    if reading.ratio is None:
        width = rounded_down(reading.width, 3)
        return f"At best, a 95% interval is {width} wide: {span}, around {reading.assumed:.4g}."
    ratio = f"{reading.scale} of {reading.ratio:.4g}"
    return f"At best, a 95% interval around the assumed {ratio} runs {span}."


def _cost(bound: Bound) -> list[str]:
    """Small sites are left out, or their worth could be had by subtraction."""
    if not (shown := [client for client in bound.clients if client.limit]):
        return []
    total, lost = sum(client.n * client.count for client in shown), findings.records_lost(shown)
    records = f"{total:,} records" + " outside the small sites" * (len(shown) < len(bound.clients))
    has_bits = any(client.bits is not None for client in shown)
    costs = "privacy and the limit on bits cost" if has_bits else "privacy costs"
    if lost < 0.5:
        return [f"By this floor, {costs} none of the {records}."]
    return [
        f"{costs.capitalize()} about {lost:,.0f} of the {records}: they are worth about "
        f"{max(total - round(lost), 0):,} open ones."
    ]


def _targets(shown: list[Reading]) -> Section:
    scale = next((reading.scale for reading in shown if reading.scale), None)
    rows = [
        (
            x.name,
            rounded_down(x.standard_error),
            rounded_down(x.width, 3),
            f"{x.assumed if x.ratio is None else x.ratio:.4g}",
            " to ".join(_ends(x)) + " (no ratio)" * (x.scale != scale),
        )
        for x in shown
    ]
    header = "coefficient", "standard error", "95% width", scale or "assumed", "95% interval"
    return Section("At best, for each target alone", Table(header, rows, "lrrrl"))


def _coefficients(problem: Problem) -> Section:
    outcome, values = problem._populations[0].outcome, readings.assumed(problem).tolist()
    named = zip(problem.parameters, values, strict=True)
    pairs = sorted(named, key=lambda pair: readings.is_intercept(pair[0]))
    rows = [
        (name, f"{x:.4g}", "" if readings.is_intercept(name) else f"{readings.exp(x):.4g}")
        for name, x in pairs
        if name not in problem._exposed
    ][:SHOWN]
    title = "Assumed coefficients" + f": {len(rows)} of {problem.dim:,}" * (len(rows) < problem.dim)
    if outcome is not Gaussian:
        title += f" ({problem._events:,.1f} events expected)"
    if outcome is Gaussian or not any(row[2] for row in rows):
        return Section(title, Table(("", "value"), [row[:2] for row in rows], "lr"))
    return Section(title, Table(("", "value", str(outcome.ratio)), rows, "lrr"))
