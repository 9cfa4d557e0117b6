"""Searching a grid on which every point is valid, and the search only picks the best."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any


def valley(height: Callable[[int], Any], size: int) -> int:
    """The step in range(size) at which heights that first fall and then rise are least."""
    return bisect_left(range(size - 1), True, key=lambda step: not height(step + 1) < height(step))
