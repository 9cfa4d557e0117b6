"""The server's half: pilot rounds, a main round, and one fit to all that was released."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vantrees.numerics.arrays import Batch, like
from vantrees.protocols.whole import aiming, counting, estimates, tilting, tuning
from vantrees.protocols.whole.aiming import Aim, Clip
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.estimates import Estimates
from vantrees.protocols.whole.fitting import Evidence, Fit, Heard
from vantrees.protocols.whole.requests import Count, Request, Scores, Slopes
from vantrees.protocols.whole.responses import Seen
from vantrees.protocols.whole.sums import Noise

PILOT_STEPS, STEPS, SWEEPS = 10, 25, 2
PILOT_SLACK = 0.1


class Ask(NamedTuple):
    request: Request
    share: float


class Answered(NamedTuple):
    """The noisy `sums`. The sender has `declared` so many times its planned records."""

    ask: Ask
    sums: Batch
    declared: float = 1.0


# A round yields what to ask of each sender. It is sent what was asked, and answered, of some.
Sent = Mapping[int, Sequence[Answered]]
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
    def tuned(cls, plan: Blueprint, settled: tuning.Shares | None = None) -> "Server":
        shares, pilots = settled or tuning.shares(plan), []
        for sender, noise in zip(plan.senders, shares.noises, strict=True):
            view = aiming.pilot_view(plan, sender)
            clip = aiming.best_clip(plan, sender, view, noise, shares.pilots[0], PILOT_SLACK)
            pilots.append((view[None], clip))
        aim, clips = aiming.first_aim(plan, shares.noises, shares.main)
        slopes = tilting.requests(plan, aim.y[0], shares) if shares.slopes else []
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

        def hear(sent: Sent, mismatch: Batch) -> Evidence:
            for at, (scores, *_) in sent.items():
                one = _heard(plan, at, shares.noises[at], scores, len(spreads), mismatch)
                heard.setdefault(at, []).append(one)
            scaled = [s.weights * counts.get(at, 1) for at, s in enumerate(plan.senders)]
            return Evidence(plan.weighted(scaled), heard, [*spreads, fit.spread])

        for turn, share in enumerate(shares.pilots):
            asks = [[Ask(request, share)] for request in asked(self.pilots, fit)]
            if turn == 0:
                sent = yield [own + self._survey(at, ones) for at, own in enumerate(asks)]
                plan, counts = self._surveyed(plan, sent)
                weaker = plan.variance(plan.assumed[None]) / planned.variance(plan.assumed[None])
            else:
                sent = yield asks
            evidence = hear(sent, tuning.mismatch(plan) * weaker)
            fit = evidence.fitted(held, fit, PILOT_STEPS, shares.reach)
            spreads.append(fit.spread)
        unsure = (fit.covariance @ plan.level @ plan.level)[:, None]
        fit, aim = fit._replace(spread=plan.model.blurred(fit.spread, unsure)), self.aim
        for _ in range(SWEEPS):
            aim = aiming.next_aim(plan, fit, aim, self.clips, shares.noises)
        requests = asked(list(zip(aim.views, self.clips, strict=True)), aiming.sure(fit))
        sent = yield [[Ask(request, shares.main)] for request in requests]
        fit = hear(sent, shares.mismatch * weaker).final(free, fit, STEPS)
        return estimates.of(plan, fit, shares.unsure, weaker)

    def _survey(self, at: int, ones: Batch) -> list[Ask]:
        """What the first round asks beside its scores."""
        asks = [Ask(Count(self.shares.noises[at].order), self.shares.counting)]
        for one in self.slopes[at : at + 1]:
            moved = Slopes._make([*(like(ones, x) for x in one[:4]), *one[4:]])
            asks.append(Ask(moved, self.shares.slopes))
        return asks

    def _surveyed(self, plan: Blueprint, sent: Sent) -> tuple[Blueprint, dict[int, Batch]]:
        """The real populations, and each sender's records over the planned number."""
        told = {}
        for at, (_, count, *_) in sent.items():
            sender, noise = plan.senders[at], self.shares.noises[at].variance(count.ask.share)
            variance = sender.copies * noise / (2 * sender.records) ** 2 + 1e-12
            told[at] = (count.sums / sender.records + 1) / 2, variance, count.declared
        counts = counting.shares(told)
        if self.slopes:
            slopes = [self._survey(at, count.sums)[-1].request for at in range(len(plan.senders))]
            for at, own in sent.items():
                slopes[at] = own[-1].ask.request
            sums = {at: own[-1].sums for at, own in sent.items()}
            plan = plan.weighted(tilting.tilted(plan, self.shares, slopes, sums, counts))
        return plan, counts


def _heard(
    plan: Blueprint, at: int, law: Noise, answered: Answered, turn: int, mismatch: Batch
) -> Heard:
    (request, share), sums, sender = answered.ask, answered.sums, plan.senders[at]
    assert isinstance(request, Scores)
    added = request.offset @ like(sums, sender.means) + request.shift
    scores, size = 1 * sums[:, :-1], sender.records * request.order / 2
    scores[:, 0] -= sender.records * added
    noise = law.variance(share) * sender.copies
    x = (request.theta - plan.assumed) @ plan.inverse.T
    told = scores, 1 - sums[:, -1] / size, noise, noise / size**2
    return Heard(turn, Seen.of(request, sender), x, *told, mismatch)
