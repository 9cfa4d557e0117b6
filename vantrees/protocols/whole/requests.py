"""What a server may ask for. A request is data, and says what vector each record stands for.

Every array has the trials as its first axis. Vectors are meant to lie in the unit ball of the norm
of that `order`, and `sums` cuts them to it whatever a request says.
"""

from typing import NamedTuple

from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, norms
from vantrees.protocols.whole.residuals import Residual

TINY = 1e-100


class Covariates(NamedTuple):
    """`rows` is records x coefficients, with or without the trials before. The rest broadcast to
    trials x records. `follow_up` is the time under observation."""

    model: type[Residual]
    rows: Batch
    follow_up: Batch
    sigma: Batch

    def along(self, vectors: Batch) -> Batch:
        return (self.rows @ vectors[..., None])[..., 0]

    def variances(self, theta: Batch, spread: Batch = 1.0) -> Batch:
        return self.model.variance(self.along(theta), self.follow_up, self.sigma, spread)


class Scores(NamedTuple):
    """psi = z'`view` times the residual at `theta`, which is cut so that psi fits the ball.

    To its first entry is added `shift` + z'`offset`, which is the same for all at a site. One
    more entry, 1 - |psi|^2 or half of it, fits into the same ball, and so costs no privacy.
    """

    theta: Batch
    view: Batch
    offset: Batch
    shift: Batch
    order: int

    def parts(self, z: Covariates) -> tuple[Batch, Batch, Residual]:
        """For each record: z'view, what is added, and its residual."""
        v, added = z.rows @ self.view, z.along(self.offset) + self.shift[:, None]
        size, ahead = norms(v, self.order) + TINY, added * array_namespace(v).sign(v[..., 0])
        down, up = (room.clip(min=TINY) / size for room in (1 + ahead, 1 - ahead))
        return v, added, z.model(z.along(self.theta), down, up, z.follow_up, z.sigma)

    def vectors(self, z: Covariates, outcomes: Batch) -> Batch:
        v, added, residual = self.parts(z)
        psi = v * residual.of(outcomes)[..., None]
        psi[..., 0] += added
        slack = (1 - norms(psi, self.order) ** 2) * self.order / 2
        return array_namespace(v).concat([psi, slack[..., None]], axis=-1)


class Slopes(NamedTuple):
    """Entries of a record's information at `theta`: (z'`left`) (z'`right`) E xi^2 - `centre`.

    With a `follow_up`, every record counts as followed for that long.
    """

    theta: Batch
    left: Batch
    right: Batch
    centre: Batch
    follow_up: float | None
    order: int

    def vectors(self, z: Covariates, outcomes: Batch = None) -> Batch:
        weights = z._replace(follow_up=self.follow_up or z.follow_up).variances(self.theta)
        products = (z.rows @ self.left) * (z.rows @ self.right)
        return products * weights[..., None] - self.centre[:, None]


class Count(NamedTuple):
    """1 for each record. A real site has -1 for each that it lacks."""

    order: int

    def vectors(self, z: Covariates, outcomes: Batch) -> Batch:
        return array_namespace(outcomes).ones_like(outcomes[..., None])


Request = Scores | Slopes | Count
