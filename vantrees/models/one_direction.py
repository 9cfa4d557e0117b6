"""Models whose floor is that of the hardest of many submodels with one parameter."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from flint import arb

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics import balls
from vantrees.numerics.regions import Regions
from vantrees.privacy import Score
from vantrees.proofs.split_scores import Group, options, usable
from vantrees.solvers.allowed import allowed
from vantrees.study.clients import Client
from vantrees.study.priors import Box
from vantrees.study.problem import Problem
from vantrees.study.rules import Family, Rules
from vantrees.study.schema import Document
from vantrees.study.score_splits import Split, SplitClient

# The search keeps to a grid, so that every machine finds the same submodel.
PER_OCTAVE, NARROWEST, FARTHEST, STRIDE = 64, -120, 30, 256
SLIGHT = 1e-9  # a smaller gain may be rounding's
Step = tuple[int, int]  # the logarithms of a width and of a reach's odds, on the grid


class Line(NamedTuple):
    """The estimand runs over an interval of this `half_width`, rounded down. A record's score
    has this `information` and these `splits` on average over the box's prior, and these `tails`
    throughout. They are rounded up, and come before a client's scale. `words` describe the laws."""

    half_width: float
    information: float
    splits: Sequence[Split]
    tails: Score
    words: str


@dataclass(frozen=True, eq=False)
class Lines(Family):
    """Submodels by a width, up to 2^`widest`, and by a reach between 0 and 1 if it `has_reach`."""

    parameter: ClassVar[str]
    widest: ClassVar[int]
    has_reach: ClassVar[bool] = True

    @abstractmethod
    def line(self, width: arb, reach: arb) -> Line: ...

    def hardest(self, rules: Rules) -> Problem:
        passed = _passing(self.clients, rules)

        @cache
        def line_at(step: Step) -> Line:
            width, odds = (arb(2) ** (arb(x) / PER_OCTAVE) for x in step)
            return self.line(width, odds / (1 + odds))

        @cache
        def floor(step: Step) -> float:
            line = line_at(step)
            if not 1 / limits.SCALE <= line.half_width <= limits.SCALE:
                return 0.0
            return 1 / ((np.pi / line.half_width) ** 2 + passed(line))

        with balls.precision():
            widths = range(self.widest * PER_OCTAVE, NARROWEST * PER_OCTAVE - 1, -1)
            best = widths[0], 0
            # There can be two peaks. No narrower line gives more than its prior alone.
            for step in ((width, 0) for width in widths[:: PER_OCTAVE // 2]):
                if (line_at(step).half_width / np.pi) ** 2 < floor(best):
                    break
                best = step if floor(step) > floor(best) * (1 + SLIGHT) else best
            line = line_at(_climbed(floor, best, widths, FARTHEST * self.has_reach))
        if line.half_width < 1 / limits.SCALE:
            raise InputError("the class is too small for floating point. Raise radius.")
        scored = (client.with_score(line.tails) for client in self.clients)
        return Problem(
            [SplitClient.of(client, line.information, line.splits) for client in scored],
            Box(line.half_width),
            parameters=[self.parameter],
            assumptions=[f"The box is the hardest submodel: {line.words}.", *self.assumptions],
            caveats=self.caveats,
        )


def swelling(reach: arb) -> arb:
    """At least the mean of 1 / (1 + reach u) under the prior cos^2(pi u / 2) on [-1, 1].

    That is the mean of 1 / (1 - reach^2 u^2), which is convex in reach^2, and Cin(2 pi) / 2 at 1.
    """
    turn = 2 * arb.pi()
    return 1 + reach**2 * ((arb.const_euler() + turn.log() - turn.ci()) / 2 - 1)


def client(document: Document, entries: Mapping[str, Any], **information: Any) -> Client:
    """Its `fisher` comes with the submodel."""
    found = document.client(entries, fisher=1, **information)
    if getattr(found.privacy, "score", None) is not None:
        raise InputError("score does not apply: the model supplies the score's tails. Remove it.")
    return found


def _climbed(floor: Callable[[Step], float], best: Step, widths: range, farthest: int) -> Step:
    """In ever shorter strides."""
    reaches = range(-farthest * PER_OCTAVE, farthest * PER_OCTAVE + 1)
    stride = STRIDE
    while stride:
        before = best
        for wider, farther in itertools.product((-stride, 0, stride), repeat=2):
            step = before[0] + wider, before[1] + farther
            if (
                step[0] in widths
                and step[1] in reaches
                and floor(step) > floor(best) * (1 + SLIGHT)
            ):
                best = step
        stride //= 1 + (best == before)
    return best


def _passing(clients: Sequence[Client], rules: Rules) -> Callable[[Line], float]:
    """The information that all clients pass on, as the checker will find it, but in floats."""
    is_pooled = rules.setting == "curator"
    sizes, counts, scales = np.array([(c.n, c.count, c.scale) for c in clients], float).T
    held = sizes * counts * scales
    is_split = np.array([rules.is_sharp and bool(usable(c.privacy)) for c in clients])
    is_split &= not is_pooled or is_split.all()
    groups = [
        Group.of(c, c.count if is_pooled else 1) for c in itertools.compress(clients, is_split)
    ]
    needs_tails = not rules.is_sharp and any(c.privacy.is_approximate for c in clients)

    @cache
    def shares(tails: Score | None) -> Array:
        scored = [c.with_score(tails) for c in clients] if tails else clients
        return Regions.scaled(*allowed(scored, 1, rules, 1))[0]

    def passed(line: Line) -> float:
        terms = held * line.information * shares(line.tails if needs_tails else None)
        if groups:
            own = options(groups, np.array([line.splits]))
            if is_pooled:
                return float(np.fmin(terms.sum(), own.together()[1]))
            _, signal, push = own.alone()
            terms[is_split] = np.fmin(terms[is_split], counts[is_split] * (signal + push**2))
        return float(terms.sum())

    return passed
