"""The public facts of an experiment, which its result keeps in place of the records."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conditions:
    """The data set named `data` has `records` to share among the `clients`, and `test_records`.

    The model has this many `parameters`, and its `start` is "zero", "random" or "given".
    `dirichlet` is None for an IID split. `epsilon`, `delta`, `rounds` and `clip` are as given.
    `seed` is None if the noise came from the system's entropy, and only then is a result `private`.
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
    seed: int | None
    device: str

    @property
    def private(self) -> bool:
        return self.seed is None
