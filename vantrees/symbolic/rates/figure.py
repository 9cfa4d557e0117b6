"""A rate's phase diagram."""

import textwrap
from colorsys import hsv_to_rgb
from typing import Literal

import numpy as np
import sympy

from vantrees.display.figures import Area, Axis, Figure, Guide, Maths, Panel
from vantrees.display.report import NO_BREAK
from vantrees.display.shown import figure_of
from vantrees.symbolic import printing
from vantrees.symbolic.rates.phases import Ticks, phases
from vantrees.symbolic.rates.results import Rate


@figure_of.register
def of_rate(rate: Rate, x: str | None = None, y: str | None = None) -> Figure:
    found = phases(rate, x, y)
    names = {regime.value: regime.limit for regime in rate.regimes}
    marks: list[Area | Guide] = []
    for rank, place in enumerate(np.unique(found.leader[found.leader >= 0])):
        value = found.values[place]
        label = Maths(f"{names[value]}: ${printing.latex(value)}$")
        # The style has ten colours. Steps by the golden ratio keep further hues apart.
        hue = "#" + bytes(int(255 * c) for c in hsv_to_rgb(0.618 * rank % 1, 0.6, 0.9)).hex()
        inside = found.x.points, found.y.points, found.leader == place
        marks.append(Area(*inside, f"C{rank}" if rank < 10 else hue, label))
    sides: dict[Literal["x", "y"], Ticks] = {"x": found.x, "y": found.y}
    for side, (symbol, points) in sides.items():
        if symbol in rate._budgets and points[-1] > 1:
            label = Maths(f"${printing.latex(symbol)} > 1$: not proved")
            marks.append(Guide(side, max(1, points[0]), label=label, until=points[-1]))
    across, up = (
        Axis(Maths(f"${printing.latex(symbol)}$"), True, (points[0], points[-1]))
        for symbol, points in sides.values()
    )
    fixed = [*rate._settings, *(sympy.Eq(s, 1, evaluate=False) for s in found.ones)]
    at = ", ".join(printing.readable(x).replace(" ", NO_BREAK) for x in fixed if x.lhs.name != "p")
    title = textwrap.fill("The leading term of the rate" + f", at {at}" * bool(at), 60).replace(
        NO_BREAK, " "
    )
    return Figure([[Panel(marks, across, up, title)]], (8.5, 4.5))
