"""A figure as data. Its strings are plain text, unless they are `Maths`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike


class Maths(str):
    """Our own text, with formulas between dollar signs."""


class Look(NamedTuple):
    """In Matplotlib's notation. An empty `line` or `marker` is none."""

    colour: str = "k"
    line: str = "-"
    marker: str = ""
    width: float = 1.3
    size: float = 3
    hollow: bool = False


class Curve(NamedTuple):
    """Points, with bars of `errors`. A `step` holds each value up to its x, or on from it."""

    x: ArrayLike
    y: ArrayLike
    look: Look = Look()
    label: str = ""
    step: Literal["default", "steps-pre", "steps-post"] = "default"
    errors: ArrayLike | None = None


class Band(NamedTuple):
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: str


class Guide(NamedTuple):
    """A line across the panel where `axis` is `at`, or a hatched strip from there `until`."""

    axis: Literal["x", "y"]
    at: float
    look: Look = Look("0.8", width=0.8)
    label: str = ""
    until: float | None = None


class Area(NamedTuple):
    """The points of a grid that are `inside`."""

    x: ArrayLike
    y: ArrayLike
    inside: ArrayLike
    colour: str
    label: str


class Bars(NamedTuple):
    """One for each row, from the left."""

    lengths: ArrayLike


class Scale(NamedTuple):
    """From values to colours. With a `label` it is drawn as a bar, once for all that share it."""

    colours: str
    low: float
    high: float
    label: str = ""
    log: bool = False
    side: Literal["right", "top"] = "right"


class Heatmap(NamedTuple):
    """Rows of coloured cells: between the `edges` along x and y, or else as a picture."""

    values: ArrayLike
    scale: Scale
    edges: tuple[ArrayLike, ArrayLike] | None = None
    numbered: bool = False
    square: bool = False


Mark = Curve | Band | Guide | Area | Bars | Heatmap


class Axis(NamedTuple):
    """`names` stand at 0, 1, 2 and so on. A `hidden` axis shows only its label."""

    label: str = ""
    log: bool = False
    range: tuple[float, float] | None = None
    names: Sequence[str] = ()
    whole: bool = False
    hidden: bool = False


class Panel(NamedTuple):
    marks: Sequence[Mark]
    x: Axis = Axis()
    y: Axis = Axis()
    title: str = ""
    width: float = 1


class Legend(NamedTuple):
    """Without `keys`, it lists the first panel's marks that have a label."""

    side: Literal["right", "below"] = "right"
    keys: Sequence[tuple[str, Look]] = ()
    title: str = ""


class Figure(NamedTuple):
    """Rows of panels, and a size in inches. Panels share their y axis unless they are `apart`."""

    rows: Sequence[Sequence[Panel]]
    size: tuple[float, float] = (7, 4.2)
    legends: Sequence[Legend] = (Legend(),)
    title: str = ""
    apart: bool = False
