"""What became of a table's rows, and what they cannot tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vantrees.base.checks import Array, some
from vantrees.base.errors import InputError
from vantrees.numerics.matrices import Diagonal, reciprocal
from vantrees.study import losses
from vantrees.study.forms import Form
from vantrees.study.priors import Prior
from vantrees.study.problem import Problem
from vantrees.tables.source import Source

# Below this, a target's part along a direction without information is rounding error.
NO_OVERLAP = 1e-7
# Below this singular value, the bound on the factors' rounding can show in the floor.
WELL_CONDITIONED = 1e-7


@dataclass(frozen=True)
class SiteAudit:
    """Of a site's `rows`, those `complete` have no missing cell and those `kept` count.

    `people` counts the subjects kept, or adds up the rows' counts. `constant` has the covariates
    with one value at the site. It is None if the site is `small`: fewer than 11 of its people have
    a complete row.
    """

    name: str
    rows: int
    complete: int
    kept: int
    people: int | None
    small: bool
    constant: dict[str, float | str] | None


@dataclass(frozen=True)
class TableAudit:
    """`rows` includes those without a site. `missing` counts such cells by column."""

    rows: int
    sites: tuple[SiteAudit, ...]
    missing: dict[str, int]
    reference_levels: dict[str, str]
    notes: tuple[str, ...]

    @property
    def kept(self) -> int:
        return sum(site.kept for site in self.sites)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableProblem(Problem):
    """A problem from a site table, with an `audit` of what became of the table's rows."""

    audit: TableAudit
    # With each parameter multiplied by its entry of `units`, the orthonormal rows of `blind` span
    # the directions that change no row's prediction.
    blind: Array
    units: Array
    _exposed: frozenset[str] = frozenset()
    _form: Form | None = None
    _is_public: bool = False
    _rounding: float = 0.0
    _least: float = 1.0  # the design's least singular value, with columns of length 1
    _source: Source | None = field(default=None, compare=False)
    _only_prior: Prior | None = None  # if the information does not hold under every prior

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._only_prior not in (None, self.prior):
            raise InputError(
                "prior: the sites' information holds only within the range that the table was "
                "read with. Load the study again with the new prior."
            )

    def warnings(self) -> Sequence[str]:
        notes = list(self.audit.notes)
        if lost := [site.name for site in self.audit.sites if not site.kept]:
            notes.append(f"No row is kept at {some(lost)}, so the bound leaves out such sites.")
        lone = [site.name for site in self.audit.sites if site.rows == 1]
        if 0 < 2 * len(lone) < len(self.audit.sites):
            notes.append(f"There is only one row at {some(lone)}. Check the site's spelling.")
        if guessed := [site.name for site in self.audit.sites if 2 * site.complete < site.kept]:
            notes.append(
                f"At {some(guessed)}, under half of the rows are complete, so the second moments "
                "there are a rough guess."
            )
        if self._least < WELL_CONDITIONED:
            notes.append(
                f"The table's columns are nearly dependent, to one part in {1 / self._least:.0e}, "
                "so rounding can lower the floor. Centre those with a large offset, such as years "
                "and their powers."
            )
        if self.unidentified:
            holds = "No estimate is unbiased for" if self._is_assumed else "Only the prior holds"
            notes.append(
                f"{holds} {some(self.unidentified)}: not identified, however many "
                "such rows there are. Look for a column that is constant, or fixed by the others."
            )
        return notes

    @property
    def unidentified(self) -> Sequence[str]:
        """The targets that only the prior holds. A loss that mixes parameters is one target."""
        loss = self.loss_weights
        if isinstance(loss, Diagonal):
            unseen = np.linalg.norm(self.blind, axis=0) > NO_OVERLAP
            return [self.parameters[j] for j in np.flatnonzero(unseen * loss.diagonal(self.dim))]
        targets = losses.columns(loss, self.dim) / self.units[:, None]
        targets *= reciprocal(np.abs(targets).max(axis=0))
        name = "the contrast" if targets.shape[1] == 1 else "part of the loss"
        return [name] if (np.abs(self.blind @ targets) > NO_OVERLAP).any() else []
