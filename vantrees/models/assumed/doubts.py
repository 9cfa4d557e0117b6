"""Notes on a study that is valid, but probably not the one that was meant."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from vantrees.base.checks import some
from vantrees.models.assumed.assumption import Assumption
from vantrees.models.assumed.studies import Maker
from vantrees.models.coefficients import Coefficients
from vantrees.study.outcomes import OUTCOMES, Bernoulli, Gaussian
from vantrees.tables.terms import Term

STEEP = 10  # a ratio for one standard deviation
NO_BASELINE = (
    "No baseline is given, so where every covariate is 0 the event has {}. Give the baseline that "
    "you expect, under [assume]."
)
NO_FOLLOW_UP = (
    "No follow_up is given, so a record is watched for 1 unit of time. Give it under [model], as a "
    "number or a name, in the unit of the baseline or median."
)
AT_ZERO = (
    "Because of {term}, the coefficient and the floor for {others} are those where {name} is 0, "
    "far from its mean. For a typical record's, count {name} from its mean."
)
PER_UNIT = (
    f"One standard deviation of {{}} changes the odds or the rate over {STEEP} times. Check that "
    "its ratio is for one unit, and not for ten or for a standard deviation."
)


class Spread(NamedTuple):
    """Of a covariate that is neither a category nor a share."""

    mean: float
    sd: float


def on_defaults(assumption: Assumption, known: Coefficients, has_follow_up: bool) -> Iterator[str]:
    outcome = OUTCOMES[assumption.model]
    if outcome is Gaussian or assumption.is_fitted:
        return
    if assumption.lacks_baseline(known):
        yield NO_BASELINE.format("a probability of 50%" if outcome is Bernoulli else "a rate of 1")
    if outcome.is_timed and not has_follow_up:
        yield NO_FOLLOW_UP


def on_units(
    maker: Maker, terms: Mapping[str, Term], spreads: Mapping[str, Spread]
) -> Iterator[str]:
    for title, term in terms.items():
        for name in filter(spreads.__contains__, term):
            mean, sd = spreads[name]
            others = [other for other in term if other != name]
            if others and abs(mean) > sd and set(others) in map(set, terms.values()):
                yield AT_ZERO.format(term=title, others=":".join(others), name=name)
    sizes = dict(zip(maker.known.names, abs(maker.values), strict=True))
    steep = [name for name, x in spreads.items() if sizes.get(name, 0) * x.sd > math.log(STEEP)]
    if steep and OUTCOMES[maker.model] is not Gaussian:
        yield PER_UNIT.format(some(steep))
