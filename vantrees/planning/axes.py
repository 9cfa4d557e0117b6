"""The values that a sweep gives to a quantity."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import spelt
from vantrees.planning.dials import Dial, Names
from vantrees.study.rules import Study

Values = str | Iterable[float | str] | None

POINTS = 25
AROUND_TODAY = {"n": "0.1x:10x", "count": "1x:100x", "epsilon": "0.1x:10x", "mu": "0.1x:10x"}
AROUND_TODAY |= {"bits": "0.1x:10x"}
FORMS = "Write LOW:HIGH, LOW:HIGH:POINTS or a list such as 0.1,0.5,1; 2x is twice today's value."


@dataclass(frozen=True)
class SweepAxis:
    """Ascending values of a quantity, or, if `relative`, multiples of each client's own."""

    dial: Dial
    values: tuple[float, ...]
    relative: bool

    @classmethod
    def of(cls, study: Study, quantity: object, values: Values, at: Names) -> "SweepAxis":
        dial = Dial.of(study, quantity, at)
        with inside(f"{spelt('vary')} {dial.quantity}"):
            if values is None:
                return cls._around_today(study, dial)
            return cls._of(dial, *_read(values, dial.is_whole))

    @classmethod
    def _around_today(cls, study: Study, dial: Dial) -> "SweepAxis":
        if not dial.positive(study):
            raise InputError(f"today's value is 0, so it suggests no range. {FORMS}")
        multiples, _ = _read(AROUND_TODAY.get(dial.quantity, "0.01x:100x"), dial.is_whole)
        today, *others = set(dial.values(study).values())
        if others or dial.quantity == "budget":
            return cls._of(dial, multiples, True)
        return cls._of(dial, [_tidy(today * x, dial.is_whole) for x in multiples], False)

    @classmethod
    def _of(cls, dial: Dial, numbers: list[float], relative: bool) -> "SweepAxis":
        if dial.quantity == "budget" and not relative:
            raise InputError("budgets are of several kinds, so give multiples, such as 0.5x,2x.")
        if relative:
            numbers = [checks.scale("each multiple", x) for x in numbers]
        elif dial.is_whole:
            numbers = [checks.whole("each value", x, int(not dial.is_limit)) for x in numbers]
        return cls(dial, tuple(sorted(set(numbers))), relative)

    @property
    def key(self) -> str:
        """The name of the column."""
        return self.dial.quantity + "_factor" * self.relative

    def applied(self, study: Study, value: float) -> Study:
        if self.relative:
            return self.dial.times(study, Fraction(repr(value)))
        return self.dial.at(study, value)

    def today(self, study: Study) -> float | None:
        """Where the study as stated lies on this axis, if anywhere."""
        value, *others = {1} if self.relative else set(self.dial.values(study).values())
        return None if others else float(value)


def _read(values: str | Iterable[float | str], whole: bool) -> tuple[list[float], bool]:
    """The numbers, and whether they are multiples."""
    if not (isinstance(values, str) and ":" in values):
        if not isinstance(values, Iterable):
            raise InputError(f"the values must be a list or text; found {checks.shown(values)}.")
        return _numbers(values.split(",") if isinstance(values, str) else values)
    parts = values.split(":")
    if len(parts) > 3:
        raise InputError(f"cannot read {checks.shown(values)}. {FORMS}")
    (low, high), relative = _numbers(parts[:2])
    points = _numbers(parts[2:])[0][0] if parts[2:] else POINTS
    if not 0 < low < high:
        raise InputError("a range is spaced by ratios, so it needs 0 < LOW < HIGH. Or give a list.")
    points = checks.whole("POINTS", points, 2, limits.SWEEP_POINTS)
    inner = np.geomspace(low, high, points)[1:-1].tolist()
    return [low, *(_tidy(x, whole and not relative) for x in inner), high], relative


def _numbers(words: Iterable[float | str]) -> tuple[list[float], bool]:
    numbers, kinds = [], set()
    for word in islice(words, limits.SWEEP_POINTS + 1):
        kinds.add(isinstance(word, str) and checks.folded(word).endswith("x"))
        try:
            number = float(checks.folded(word).removesuffix("x")) if isinstance(word, str) else word
        except ValueError:
            raise InputError(f"{checks.shown(word)} is not a number. {FORMS}") from None
        numbers.append(checks.number("each value", number))
    checks.whole("the number of values", len(numbers), most=limits.SWEEP_POINTS)
    if len(kinds) > 1:
        raise InputError("some values are multiples and some are not. End all with x, or none.")
    return numbers, kinds.pop()


def _tidy(value: float, whole: bool) -> float:
    """A value that prints short, and exactly."""
    return max(round(value), 1) if whole else float(f"{value:.6g}")
