"""Y = f(U) + noise, for a random design U on the unit cube and f in a Sobolev class."""

from dataclasses import dataclass

from vantrees.base.checks import Array
from vantrees.models import function_class
from vantrees.models.function_class import FunctionClass
from vantrees.study.schema import Document


@dataclass(frozen=True, eq=False)
class NonparametricRegression(FunctionClass):
    """At every resolution, one observation has information at most c_1 / sigma^2 times I."""

    def envelopes(self, p: int) -> list[float]:
        return [client.scale for client in self.clients]

    def rough_envelopes(self, p: int, scales: Array) -> Array:
        return scales


def read(document: Document) -> NonparametricRegression:
    model, space = function_class.settings(document, required=(), optional=["dim"])
    clients = []
    for index in document.client_indices():
        with document.client_table(index, ["sigma"]) as entries:
            clients.append(function_class.client(document, entries, model))
    design = (
        f"The design is random, with a density of at most {model['density_bound']:g}. "
        "The noise is Gaussian, with the stated sigma."
    )
    return NonparametricRegression(
        clients, space, **document.remarks([function_class.LOSS, design])
    )
