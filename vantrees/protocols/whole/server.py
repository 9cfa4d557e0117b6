"""The server's half: pilot rounds, a main round, and one fit to all that was released."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vantrees.numerics.arrays import Batch, like
from vantrees.protocols.whole import aiming, estimates, tilting, tuning
from vantrees.protocols.whole.aiming import Aim, Clip
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.estimates import Estimates
from vantrees.protocols.whole.fitting import Evidence, Fit, Heard
from vantrees.protocols.whole.requests import Request, Scores
from vantrees.protocols.whole.responses import Seen

PILOT_STEPS, STEPS, SWEEPS = 10, 25, 2
PILOT_SLACK = 0.1


class Ask(NamedTuple):
    request: Request
    share: float


# A round yields what is asked of each sender. It is sent the noisy sums of those that answer.
Sent = Mapping[int, Sequence[Batch]]
Rounds = Generator[Sequence[Sequence[Ask]], Sent, Estimates]


@dataclass(frozen=True, eq=False)
class Server:
    """All that is settled before the first round: the `shares`, and each sender's view and clip in
    the `pilots`. The main round's `aim` is at the assumed coefficients, and moves with the pilots."""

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
            clip = aiming.best_clip(plan, sender, view, noise, shares.pilots[0], PILOT_SLACK)
            pilots.append((view[None], clip))
        return cls(plan, shares, pilots, *aiming.first_aim(plan, shares.noises, shares.main))

    def rounds(self, ones: Batch) -> Rounds:
        """`ones` is trials x 1, and of the kind of array to use."""
        plan, shares = self.plan.on(lambda values: like(ones, values)), self.shares
        covariance, held, free = (like(ones, x) for x in tuning.priors(self.plan, shares.reach))
        fit = Fit(0 * ones * plan.level, ones, ones[..., None] * covariance)
        heard: dict[int, list[Heard]] = {}
        weights, spreads = [sender.weights for sender in plan.senders], []

        def asked(aims: Sequence[tuple[Batch, Clip]], unsure: Batch) -> list[Scores]:
            return [
                aiming.scores(plan, s, fit._replace(covariance=unsure), view, clip, noise.order)[0]
                for s, (view, clip), noise in zip(plan.senders, aims, shares.noises, strict=True)
            ]

        def hear(requests: list[Scores], sent: Sent, share: float, mismatch: float) -> None:
            for at, (sums, *_) in sent.items():
                sender, request = plan.senders[at], requests[at]
                added = request.offset @ like(ones, np.nan_to_num(sender.means)) + request.shift
                scores, size = 1 * sums[:, :-1], sender.records * request.order / 2
                scores[:, 0] -= sender.records * added
                noise = shares.noises[at].variance(share) * sender.copies
                told = scores, 1 - sums[:, -1] / size, noise, noise / size**2
                one = Heard(len(spreads), Seen.of(request, sender), fit.x, *told, mismatch)
                heard.setdefault(at, []).append(one)

        for share in shares.pilots:
            requests = asked(self.pilots, fit.covariance)
            sent = yield [[Ask(request, share)] for request in requests]
            hear(requests, sent, share, tuning.mismatch(plan))
            evidence = Evidence(plan, heard, weights, [*spreads, fit.spread])
            spreads.append((fit := evidence.fitted(held, fit, PILOT_STEPS, shares.reach)).spread)
        unsure = (fit.covariance @ plan.level @ plan.level)[:, None]
        fit = fit._replace(spread=plan.model.blurred(fit.spread, unsure))
        aim = self.aim
        for _ in range(SWEEPS):
            aim = aiming.next_aim(
                plan, fit._replace(covariance=None), aim, self.clips, shares.noises
            )
        requests = asked(list(zip(aim.views, self.clips, strict=True)), None)
        asks = [[Ask(request, shares.main)] for request in requests]
        if shares.slopes:
            slopes = tilting.requests(plan, fit.x, aim.y, shares.noises)
            asks = [[*own, Ask(one, shares.slopes)] for own, one in zip(asks, slopes, strict=True)]
        sent = yield asks
        hear(requests, sent, shares.main, shares.mismatch)
        if shares.slopes:
            told = {at: own[1] for at, own in sent.items()}
            weights = tilting.tilted(plan, shares, slopes, told)
        evidence = Evidence(plan, heard, weights, [*spreads, fit.spread])
        return estimates.of(plan, evidence.fitted(free, fit, STEPS, 1, unbiased=True))
