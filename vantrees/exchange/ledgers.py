"""A ledger stands for one group of people: their budget, and all that was released about them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from vantrees.base import limits
from vantrees.base.errors import InputError, needs_extra
from vantrees.exchange import files
from vantrees.exchange.rows import Reading
from vantrees.privacy import accountant
from vantrees.protocols.whole.sums import Law

with needs_extra("site"):
    from filelock import FileLock, Timeout

PATIENCE = 600  # seconds
REMEDY = "Restore it from a backup. A new ledger would forget what was spent."
Budget = dict[str, float]  # rho, mu, epsilon, or epsilon and delta


@dataclass(frozen=True)
class Ledger:
    """`n` is the size that the site declares, and `table` the file's name at first use. Each of the
    `answers` is as it was sent, with its `law` and `costs`."""

    budget: Budget
    n: int
    reading: Reading
    table: str
    answers: Sequence[files.Content] = ()

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        content = files.read(path, "ledger", REMEDY, limits.FILE)
        fields: dict[str, Any] = {key: content[key] for key in cls.__match_args__}
        fields["reading"] = Reading(**content["reading"])
        return cls(**fields)

    def write(self, path: Path) -> None:
        files.write(path, files.sealed("ledger", asdict(self)))

    def charged(self, answer: files.Content) -> "Ledger":
        if self.spent + self.share(answer["law"], answer["costs"]) > 1:
            raise InputError("this would pass the ledger's budget. Nothing was spent.")
        return replace(self, answers=[*self.answers, answer])

    @property
    def spent(self) -> Fraction:
        return sum((self.share(one["law"], one["costs"]) for one in self.answers), Fraction(0))

    def share(self, law: Law, costs: Sequence[float]) -> Fraction:
        """Of the budget. Rhos add up, as do epsilons, even if each was chosen after the last.

        Pure epsilon implies rho = epsilon^2 / 2, and mu = epsilon sqrt(pi / 2). Under (epsilon,
        delta) the two laws have no such common measure, so the first answer fixes the law.
        """
        budget, exact = self.budget, [Fraction(min(cost, 1e300)) for cost in costs]
        if "epsilon" not in budget:
            rho = Fraction(budget["rho"]) if "rho" in budget else Fraction(budget["mu"]) ** 2 / 2
            factor = Fraction(1, 2) if "rho" in budget else Fraction(math.nextafter(math.pi, 4)) / 4
            return sum(x if law == "gaussian" else factor * x * x for x in exact) / rho
        if (own := self.answers[0]["law"] if self.answers else law) != law:
            raise InputError(
                f"this ledger is spent in {own} noise, and the request asks for {law}."
            )
        if law == "laplace":
            return sum(exact) / Fraction(budget["epsilon"])
        if not budget.get("delta"):
            raise InputError(
                "the request asks for Gaussian noise, which no pure epsilon allows. Ask the "
                "coordinator to plan with your epsilon."
            )
        return sum(exact) / (
            Fraction(accountant.mu_for(budget["epsilon"], budget["delta"])) ** 2 / 2
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One process at a time reads, charges and writes. The system frees the lock after a crash."""
    try:
        lock = FileLock(f"{path.resolve()}.lock").acquire(PATIENCE)
    except Timeout:
        raise InputError(f"another process is using {path}. Run this again when it ends.") from None
    except OSError as error:
        raise InputError(f"cannot lock {path}: {error.strerror}. Choose another path.") from None
    with lock:
        yield
