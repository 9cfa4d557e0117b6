"""Rounding in a named direction, for what is shown."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context


def root_down(value: float) -> float:
    return math.nextafter(math.sqrt(value), 0) if value < math.inf else value


def rounded_down(value: float, digits: int = 6) -> str:
    """For a lower bound: the text is never above the value."""
    return _rounded(value, Context(digits, ROUND_FLOOR))


def rounded_up(value: float, digits: int = 2) -> str:
    """For a gap: the text is never below the value."""
    return _rounded(value, Context(digits, ROUND_CEILING))


def _rounded(value: float, context: Context) -> str:
    if value == math.inf:
        return "infinite"
    decimal = context.create_decimal_from_float(value).normalize(context)
    return f"{decimal:f}" if -5 < decimal.adjusted() < max(context.prec, 6) else f"{decimal:e}"
