"""Notes on a study at assumed coefficients, from its events and its allocation."""

from collections.abc import Iterator

from vantrees.study.outcomes import Bernoulli, CensoredExponential, Gaussian
from vantrees.study.problem import Problem

FEW_EVENTS = 10


def of(problem: Problem) -> Iterator[str]:
    population, events = problem._populations[0], problem._events
    outcome, total = population.outcome, sum(c.n * c.count for c in problem.clients)
    check = "Check the units of the baseline or median, of follow_up, and of each ratio."
    if outcome is Bernoulli:
        check, events = "Check the baseline and each ratio.", min(events, total - events)
    if outcome is not Gaussian and events < FEW_EVENTS:
        yield (
            f"Fewer than {FEW_EVENTS} events{' or non-events' * (outcome is Bernoulli)} are "
            f"expected, so the usual estimates are biased and the floor is only a guide. {check}"
        )
    elif outcome is CensoredExponential and events > 0.999 * total:
        yield f"Every record is expected to have its event before its follow-up ends. {check}"
    if any(own.strata[1:] for own in problem._populations) and not population.site_sd.any():
        yield (
            "Whole sites are allocated, but no site_sd is given. So the floor takes an intraclass "
            "correlation of 0, and the records as independent."
        )
