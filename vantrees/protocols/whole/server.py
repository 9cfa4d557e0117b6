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
from vantrees.protocols.whole.requests import Request, Scores, Slopes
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
    """All that is settled before the first round: the `shares`, each sender's view and clip in the
    `pilots`, and the `slopes` that go with the first. The main round's `aim` is at the assumed
    coefficients, until the pilots move it."""

    plan: Blueprint
    shares: tuning.Shares
    pilots: Sequence[tuple[Batch, Clip]]
    slopes: Sequence[Slopes]
    aim: Aim
    clips: Sequence[Clip]

    @classmethod
    def tuned(cls, plan: Blueprint) -> "Server":
        shares, pilots = tuning.shares(plan), []
        for sender, noise in zip(plan.senders, shares.noises, strict=True):
            view = aiming.pilot_view(plan, sender)
            clip = aiming.best_clip(plan, sender, view, noise, shares.pilots[0], PILOT_SLACK)
            pilots.append((view[None], clip))
        aim, clips = aiming.first_aim(plan, shares.noises, shares.main)
        slopes = tilting.requests(plan, aim.y[0], shares.noises) if shares.slopes else []
        return cls(plan, shares, pilots, slopes, aim, clips)

    def rounds(self, ones: Batch) -> Rounds:
        """`ones` is trials x 1, and of the kind of array to use."""
        shares = self.shares
        plan = planned = self.plan.on(lambda values: like(ones, values))
        covariance, held, free = (like(ones, x) for x in tuning.priors(self.plan, shares.reach))
        fit = Fit(0 * ones * plan.level, ones, ones[..., None] * covariance)
        heard: dict[int, list[Heard]] = {}
        spreads: list[Batch] = []

        def asked(aims: Sequence[tuple[Batch, Clip]], fit: Fit) -> list[Scores]:
            each = zip(plan.senders, aims, shares.noises, strict=True)
            return [aiming.scores(plan, s, fit, *aim, noise.order)[0] for s, aim, noise in each]

        def hear(requests: list[Scores], sent: Sent, share: float, mismatch: Batch) -> Evidence:
            for at, (sums, *_) in sent.items():
                sender, request = plan.senders[at], requests[at]
                added = request.offset @ like(ones, np.nan_to_num(sender.means)) + request.shift
                scores, size = 1 * sums[:, :-1], sender.records * request.order / 2
                scores[:, 0] -= sender.records * added
                noise = shares.noises[at].variance(share) * sender.copies
                told = scores, 1 - sums[:, -1] / size, noise, noise / size**2
                one = Heard(len(spreads), Seen.of(request, sender), fit.x, *told, mismatch)
                heard.setdefault(at, []).append(one)
            return Evidence(plan, heard, [*spreads, fit.spread])

        slopes = [Slopes(*(like(ones, x) for x in one[:4]), *one[4:]) for one in self.slopes]
        extra = [[Ask(one, shares.slopes)] for one in slopes] or [[]] * len(plan.senders)
        for turn, share in enumerate(shares.pilots):
            requests = asked(self.pilots, fit)
            pairs = zip(requests, extra, strict=True)
            sent = yield [[Ask(request, share), *more * (not turn)] for request, more in pairs]
            if slopes and not turn:
                sums = {at: own[1] for at, own in sent.items()}
                plan = plan.weighted(tilting.tilted(plan, shares, slopes, sums))
            weaker = plan.variance(plan.assumed[None]) / planned.variance(plan.assumed[None])
            evidence = hear(requests, sent, share, tuning.mismatch(plan) * weaker)
            fit = evidence.fitted(held, fit, PILOT_STEPS, shares.reach)
            spreads.append(fit.spread)
        unsure = (fit.covariance @ plan.level @ plan.level)[:, None]
        fit, aim = fit._replace(spread=plan.model.blurred(fit.spread, unsure)), self.aim
        for _ in range(SWEEPS):
            aim = aiming.next_aim(plan, fit, aim, self.clips, shares.noises)
        requests = asked(list(zip(aim.views, self.clips, strict=True)), aiming.sure(fit))
        sent = yield [[Ask(request, shares.main)] for request in requests]
        evidence = hear(requests, sent, shares.main, shares.mismatch * weaker)
        fit = evidence.final(free, fit, STEPS)
        return estimates.of(plan, fit, shares.unsure, weaker)
