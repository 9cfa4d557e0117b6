"""Y = f(U) + noise, for a random design U on the unit cube and f in a Sobolev class."""

import math
from dataclasses import dataclass

import numpy as np

from vantrees.base.checks import Array
from vantrees.models import function_class
from vantrees.models.function_class import FunctionClass, FunctionModel
from vantrees.models.laws import Function
from vantrees.models.records import Design
from vantrees.study.schema import Document


@dataclass(frozen=True, eq=False)
class RegressionFunctions(FunctionClass):
    """At every resolution, one observation has information at most c_1 / sigma^2 times I."""

    def envelopes(self, p: int) -> list[float]:
        return [client.scale for client in self.clients]

    def rough_envelopes(self, p: int, scales: Array) -> Array:
        return scales

    def design(self, place: int, precision: float, basis: Array) -> Design:
        factor = math.sqrt(precision) * np.eye(len(basis))
        return Design(design="basis", factor=factor, points=1, basis=basis)


class NonparametricRegression(FunctionModel, Function):
    def study(self, document: Document) -> RegressionFunctions:
        model, space = function_class.settings(document, required=(), optional=["dim"])
        clients = []
        for index in document.client_indices():
            with document.client_table(index, ["sigma"]) as entries:
                clients.append(self.measuring(document, entries, model))
        design = (
            f"The design is random, with a density of at most {model['density_bound']:g}. "
            "The noise is Gaussian, with the stated sigma."
        )
        return RegressionFunctions(
            clients,
            space,
            model["density_bound"],
            **document.remarks([function_class.LOSS, design]),
        )
