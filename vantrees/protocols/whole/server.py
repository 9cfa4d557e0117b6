"""The server's half: pilot rounds, a main round, and one fit to all that was released."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from vantrees.numerics.arrays import Batch, like
from vantrees.protocols.whole import aiming, tilting, tuning
from vantrees.protocols.whole.aiming import Aim, Clip
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.fitting import Fit, Heard, fitted
from vantrees.protocols.whole.requests import Request, Scores
from vantrees.protocols.whole.responses import Seen

PILOT_STEPS, STEPS = 3, 20
FLAT = 1e-8


class Ask(NamedTuple):
    request: Request
    share: float


class Estimates(NamedTuple):
    """Trials x targets. Where the data are too few for an honest interval, the `errors` are
    infinite."""

    values: Batch
    errors: Batch
    fit: Fit
    bend: Batch


# Each round yields what is asked of each sender, and is sent the noisy sums of those that answer.
Rounds = Generator[Sequence[Sequence[Ask]], Mapping[int, Sequence[Batch]], Estimates]


@dataclass(frozen=True, eq=False)
class Server:
    plan: Blueprint
    shares: tuning.Shares
    pilots: Sequence[tuple[Batch, Clip]]
    aim: Aim
    clips: Sequence[Clip]

    @classmethod
    def tuned(cls, plan: Blueprint) -> "Server":
        shares, pilots = tuning.shares(plan), []
        for sender, noise in zip(plan.senders, shares.noises, strict=True):
            view = aiming.pilot_view(plan, sender)
            clip = aiming.best_clip(plan, sender, view, noise, shares.pilots[0], 0.1)
            pilots.append((view[None], clip))
        return cls(plan, shares, pilots, *aiming.first_aim(plan, shares.noises, shares.main))

    def rounds(self, ones: Batch) -> Rounds:
        """`ones` is trials x 1, and of the kind of array to use."""
        plan, shares = self.plan.on(lambda values: like(ones, values)), self.shares
        held, free = (like(ones, x) for x in _priors(self.plan))
        spread = like(ones, np.linalg.inv(_priors(self.plan)[0]))
        fit = Fit(0 * ones * plan.level, ones, ones[..., None] * spread)
        heard: dict[int, list[Heard]] = {}
        weights = [sender.weights for sender in plan.senders]

        def asked(aims: Sequence[tuple[Batch, Clip]]) -> list[Scores]:
            return [
                aiming.scores(plan, s, fit.x, fit.spread, like(ones, view), clip, noise.order)[0]
                for s, (view, clip), noise in zip(plan.senders, aims, shares.noises, strict=True)
            ]

        def hear(
            requests: list[Scores],
            sent: Mapping[int, Sequence[Batch]],
            share: float,
            mismatch: float,
        ) -> None:
            for at, (sums, *_) in sent.items():
                sender, request = plan.senders[at], requests[at]
                noise, size = (
                    shares.noises[at].variance(share) * sender.copies,
                    sender.records * request.order / 2,
                )
                own = 1 * sums[:, :-1]
                own[:, 0] -= sender.records * (
                    request.offset @ like(ones, np.nan_to_num(sender.means)) + request.shift
                )
                heard.setdefault(at, []).append(
                    Heard(
                        Seen.of(request, sender),
                        fit.x,
                        own,
                        1 - sums[:, -1] / size,
                        noise,
                        noise / size**2,
                        mismatch,
                    )
                )

        for share in shares.pilots:
            requests = asked(self.pilots)
            sent = yield [[Ask(request, share)] for request in requests]
            hear(requests, sent, share, tuning.mismatch(plan))
            fit = fitted(plan, heard, weights, held, fit, PILOT_STEPS)
        aim = self.aim
        for _ in range(aiming.LATER_SWEEPS):
            aim = aiming.next_aim(plan, fit.x, fit.spread, aim, self.clips, shares.noises)
        requests = asked(list(zip(aim.views, self.clips, strict=True)))
        asks = [[Ask(request, shares.main)] for request in requests]
        if shares.slopes:
            slopes = tilting.requests(plan, fit.x, aim.y, shares.noises)
            asks = [[*own, Ask(one, shares.slopes)] for own, one in zip(asks, slopes, strict=True)]
        sent = yield asks
        hear(requests, sent, shares.main, shares.mismatch)
        if shares.slopes:
            told = {
                at: (
                    slopes[at],
                    own[1],
                    shares.noises[at].variance(shares.slopes) * plan.senders[at].copies,
                )
                for at, own in sent.items()
            }
            weights = tilting.tilted(
                plan,
                told,
                [
                    1 / (1 + 1.7 * n.variance(shares.main) * s.copies / s.records)
                    for s, n in zip(plan.senders, shares.noises)
                ],
            )
        fit = fitted(plan, heard, weights, free, fit, STEPS, unbiased=True)
        moves = fit.covariance @ plan.targets
        errors = (plan.targets * moves).sum(axis=1) ** 0.5
        xp = array_namespace(ones)
        second = fourth = 0
        for s in plan.senders:
            t = (s.span.times(moves) / errors[:, None] / plan.unit) ** 2
            second, fourth = (
                second + s.records * s.weights @ t,
                fourth + s.records * s.weights @ t**2,
            )
        return Estimates(
            plan.theta(fit.x) @ plan.loss,
            errors / (1 + fourth / second / 2),
            fit,
            (fourth / second) ** 0.5,
        )


def _priors(plan: Blueprint) -> tuple[Batch, Batch]:
    """Two precisions: a weak one on all of x, to aim by, and the same with the targets set free."""
    level, eye = plan.level, np.eye(len(plan.level))
    covariance = tuning.PRIOR**2 * eye + (tuning.LEVEL**2 - tuning.PRIOR**2) * np.outer(
        level, level
    )
    held, targets = np.linalg.inv(covariance), plan.targets / np.linalg.norm(plan.targets, axis=0)
    freed = targets @ np.linalg.pinv(targets.T @ covariance @ targets, hermitian=True) @ targets.T
    return held, held - freed + FLAT * eye
