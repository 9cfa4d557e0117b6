"""The public facts of an experiment, which its result keeps in place of the records."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conditions:
    """`records` are shared among the clients. `start` is "zero", "random" or, for a model, "given".

    `dirichlet` is None for an IID split.
    """

    data: str
    records: int
    test_records: int
    parameters: int
    clients: int
    dirichlet: float | None
    epsilon: float
    delta: float
    rounds: int
    clip: float
    start: str
    seed: int
    device: str
