"""Rounding in a named direction, for what is shown."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal


def root_down(value: float) -> float:
    return math.nextafter(math.sqrt(value), 0) if value < math.inf else value


def rounded_down(value: float, digits: int = 6) -> str:
    """For a lower bound: the text is never above the value."""
    return _rounded(value, Context(digits, ROUND_FLOOR))


def rounded_up(value: float, digits: int = 2) -> str:
    """For a gap: the text is never below the value."""
    return _rounded(value, Context(digits, ROUND_CEILING))


def plain(value: float) -> str:
    """For a tick or a key: 0.00001 and 1,000,000, with an exponent only far beyond those."""
    if not 1e-6 <= abs(value) < 1e10:
        return f"{value:.6g}"
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{Decimal(f'{value:.6g}'):,f}"


def _rounded(value: float, context: Context) -> str:
    if value == math.inf:
        return "infinite"
    decimal = context.create_decimal_from_float(value).normalize(context)
    return f"{decimal:f}" if -5 < decimal.adjusted() < max(context.prec, 6) else f"{decimal:e}"
