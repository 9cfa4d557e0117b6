"""The mean of a variable of which only one moment is known to be bounded."""

from dataclasses import dataclass, replace

from flint import arb

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import spelt
from vantrees.models import common, one_direction
from vantrees.models.model import Reader
from vantrees.models.one_direction import Line, Lines
from vantrees.numerics import balls
from vantrees.privacy import Score
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules
from vantrees.study.schema import Document
from vantrees.study.score_splits import Split

KEYS = "moment", "radius"


@dataclass(frozen=True, eq=False)
class RareValues(Lines):
    """X is +x or -x with the chances (p +- theta / x) / 2, and otherwise 0, where p x^k = R^k.

    The width is p, and the reach is the largest |theta| / (p x). The score is 1 / (theta +- p x).
    """

    moment: float
    radius: float
    parameter, widest = "mean", 0

    def hardest(self, rules: Rules) -> Problem:
        """The scale is the class's own, so clients that were put in later get it too."""
        scale = common.noise_precision({"sigma": self.radius}, {})
        scaled = [replace(client, scale=scale) for client in self.clients]
        return Lines.hardest(replace(self, clients=scaled), rules)

    def line(self, width: arb, reach: arb) -> Line:
        x = width ** (-1 / arb(self.moment))  # in units of R, as the clients' scale is 1 / R^2
        information = balls.up(one_direction.swelling(reach) / (width * x**2))
        half_width = balls.down(reach * width * x * self.radius)
        words = (
            f"a share {float(width):.3g} of the records is +-{float(x * self.radius):.3g} and the "
            f"others are 0, with a mean of up to {half_width:.3g}"
        )
        tails = Score("radius", balls.up(1 / (width.sqrt() * (1 - reach))))
        splits = [Split(0.0, 0.0, information, balls.up(1 / x))]
        return Line(half_width, information, splits, tails, words)


class HeavyTailedMean(Reader):
    def study(self, document: Document) -> RareValues:
        model = common.settings(document, KEYS, required=KEYS)
        reason = "the moment limits the mean, and the loss is its squared error"
        common.refuse(document, ("prior", "loss", "parameters"), reason)
        with inside("model"):
            if (moment := checks.number("moment", model["moment"], -limits.NUMBER)) <= 1:
                raise InputError(
                    f"{spelt('moment')} must be above 1; found {moment:g}. It is the order k in "
                    "E|X|^k <= radius^k, which is 2 for a finite variance."
                )
            radius = checks.scale("radius", model["radius"])
        clients = []
        for index in document.client_indices():
            with document.client_table(index, ()) as entries:
                clients.append(one_direction.client(document, entries))
        sentence = (
            "The error is that of the mean, in the worst case over all laws with "
            f"E|X|^{moment:g} <= {radius:g}^{moment:g}. All clients' records have one law."
        )
        return RareValues(clients, moment, radius, **document.remarks([sentence]))
