"""The coordinator's half of a run. Its state is one file: the study, and all that was exchanged.

The server is replayed on that, so any call can be repeated.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.display.json import json_of
from vantrees.exchange import files, starting
from vantrees.exchange.messages import AXES, Asked, Sum, read_form
from vantrees.exchange.results import Progress, Spending
from vantrees.protocols.whole import tuning
from vantrees.protocols.whole.blueprint import Blueprint
from vantrees.protocols.whole.estimates import Estimates
from vantrees.protocols.whole.requests import Count, Request, Scores
from vantrees.protocols.whole.server import Answered, Ask, Server
from vantrees.protocols.whole.sums import Noise
from vantrees.simulation.outcomes import critical
from vantrees.study import schema
from vantrees.study.rules import Study

STATE, RESULT = "run.json", "result.json"
MARGIN = 1 + 1e-8  # on the noise, so that shares which add up to 1 in floats fit a budget exactly
RESEND = "Ask the site to run `answer` again, which spends nothing more, and to send the file."
ASSUMED = (
    "Each site's records are drawn independently, and follow the model.",
    "A row with a missing cell, or with a level that the study does not have, counts for nothing.",
    "The interval is a normal approximation. It counts on the sites to answer honestly.",
)
CONSTANT = ("Hazards are constant in time, and censoring tells nothing of them.",)
TOO_FEW = (
    "For {}, the data are too few, or too far from the plan, for an honest interval. The estimate "
    "may only repeat what was assumed, so do not report it."
)


def start(study: Study, folder: Path) -> Progress:
    if (folder / STATE).exists() or any(folder.glob("request-*.json")):
        raise InputError(
            f"{folder} already holds a run. Choose another folder, or go on with `collect`."
        )
    if (folder / RESULT).exists():
        raise InputError(
            f"the run would replace {folder / RESULT}. Move it, or choose another folder."
        )
    state = starting.record(study)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {folder}: {error.strerror}. Choose another path.") from None
    return _Run(state, folder).advanced()


def collect(folder: Path, without: Sequence[str] = ()) -> Progress:
    """The sites named in `without` are asked no more. What they sent before still counts."""
    remedy = "Give the folder of `run start`, or restore that file."
    run = _Run(files.read(folder / STATE, "run", remedy, limits.FILE), folder)
    if run.is_done:
        return run.advanced()
    requests, answers = (turn := run.state["rounds"][-1])["requests"], turn["answers"]
    left = set(map(str.casefold, without))
    for name, request in requests.items():
        path, is_left = files.path_of(folder, "answer", run.round, name), name.casefold() in left
        if name not in answers and path.exists() and not is_left:
            answers[name] = _answer(path, request)
    for given in without:
        if not (found := [name for name in run.names if name.casefold() == given.casefold()]):
            raise InputError(
                f"{checks.shown(given)} is no site. {checks.suggestion(given, run.names)}"
            )
        if found[0] not in answers:
            requests.pop(found[0], None)
    run.state["dropped"] += [name for name in run.names if name.casefold() in left]
    if not requests or set(run.state["dropped"]) == set(run.names):
        raise InputError("no site would be left. Wait for at least one answer.")
    return run.advanced()


def _answer(path: Path, request: files.Content) -> files.Content:
    content = files.read(path, "answer", RESEND, limits.RUN_MESSAGE)
    with inside(path):
        if content.get("request") != request["checksum"]:
            raise InputError(f"it answers another request than this round's. {RESEND}")
        sums = [checks.array("sums", x) for x in checks.listed("sums", content.get("sums"))]
        if [x.shape for x in sums] != [(len(one["null"]),) for one in request["sums"]]:
            raise InputError(f"its sums have the wrong sizes. {RESEND}")
        for x, one in zip(sums, request["sums"], strict=True):
            if np.abs(x).max() > 2 * limits.FILE + 100 * one["scale"]:
                raise InputError(f"no table gives sums of this size. {RESEND}")
        return {"n": checks.whole("n", content.get("n")), "sums": [x.tolist() for x in sums]}


class _Run:
    def __init__(self, state: files.Content, folder: Path) -> None:
        self.state, self.folder = state, folder
        self.problem = schema.Document(state["problem"]).explicit_problem()
        self.names = [str(client.name) for client in self.problem.clients]
        shares = tuning.Shares(**state["shares"])
        self.shares = shares._replace(noises=[Noise(*each) for each in shares.noises])
        self.rounds = len(shares.pilots) + 1

    @property
    def round(self) -> int:
        return len(self.state["rounds"])

    @property
    def waiting(self) -> tuple[str, ...]:
        turns = self.state["rounds"][-1:]
        return tuple(x for turn in turns for x in turn["requests"] if x not in turn["answers"])

    @property
    def is_done(self) -> bool:
        return self.round == self.rounds and not self.waiting

    def advanced(self) -> Progress:
        """The state is written first. Requests and the result follow from it."""
        found = None if self.waiting else self._replayed()
        if found is not None and not isinstance(found, Estimates):
            asked = [name for name in self.names if name not in self.state["dropped"]]
            own = {x: self._request(self.names.index(x), found).sealed() for x in asked}
            self.state["rounds"].append({"requests": own, "answers": {}})
        content = {
            key: x for key, x in self.state.items() if key not in ("kind", "format", "checksum")
        }
        files.write(self.folder / STATE, files.sealed("run", content))
        for name in self.waiting:
            path = files.path_of(self.folder, "request", self.round, name)
            files.write(path, self.state["rounds"][-1]["requests"][name])
        for name in self.state["dropped"]:  # a late answer would spend the budget for nothing
            for turn in files.turns(self.folder, "request", name):
                if turn > sum(name in one["answers"] for one in self.state["rounds"]):
                    with suppress(OSError):
                        files.path_of(self.folder, "request", turn, name).unlink()
        sites = tuple(self._spending())
        progress = Progress(
            self.is_done, self.round, self.rounds, self.waiting, str(self.folder), sites
        )
        if isinstance(found, Estimates):
            progress = self._result(progress, found)
            files.write(self.folder / RESULT, files.sealed("result", json_of(progress)))
        return progress

    def _replayed(self) -> Estimates | Sequence[Sequence[Ask]]:
        server = Server.tuned(Blueprint.of(self.problem, is_apart=True), self.shares)
        rounds = server.rounds(np.ones((1, 1)))
        with np.errstate(all="ignore"):
            asks = next(rounds)
            for turn in self.state["rounds"]:
                sent = {
                    self.names.index(name): list(self._heard(turn["requests"][name], answer, asks))
                    for name, answer in turn["answers"].items()
                }
                try:
                    asks = rounds.send(sent)
                except StopIteration as ended:
                    estimates: Estimates = ended.value
                    return estimates
        return asks

    def _request(self, at: int, asks: Sequence[Sequence[Ask]]) -> Asked:
        client, noise = self.problem.clients[at], self.shares.noises[at]
        population, sums = client.population, []
        assert population
        (stratum,) = population.strata
        for request, share in asks[at]:
            own = _moved(request, lambda x: x[:, population.places])
            sums.append(
                Sum(own, _null(own, stratum.rows, stratum.weights), MARGIN * noise.scale(share))
            )
        later = [*self.shares.pilots, self.shares.main][self.round + 1 :]
        return Asked(
            self.state["run"],
            self.names[at],
            self.round + 1,
            client.n,
            read_form(self.state["form"]),
            population.sigma,
            float(stratum.follow_up[0]),
            noise.law,
            sums,
            [MARGIN * noise.scale(share) for share in later],
        )

    def _heard(
        self, request: files.Content, answer: files.Content, asks: Sequence[Sequence[Ask]]
    ) -> Iterator[Answered]:
        """As if the site had its planned size, with null vectors for the records that it lacks."""
        at = self.names.index(request["site"])
        client, noise = self.problem.clients[at], self.shares.noises[at]
        assert client.population
        spread = np.eye(self.problem.dim)[client.population.places]
        for one, sums in zip(Asked.read(request).sums, answer["sums"], strict=True):
            whole = _moved(one.request, lambda x: np.einsum("tp...,pq->tq...", x, spread))
            if isinstance(whole, Scores) and isinstance(full := asks[at][0].request, Scores):
                # The site was not told the other sites' intercepts, and they are not zero.
                whole = whole._replace(theta=np.where(spread.any(axis=0), whole.theta, full.theta))
            ask = Ask(whole, (noise.scale(1) / one.scale) ** noise.order)
            yield Answered(ask, (sums + client.n * one.null)[None], answer["n"] / client.n)

    def _spending(self) -> Iterator[Spending]:
        turns = self.state["rounds"]
        for name, client, noise in zip(
            self.names, self.problem.clients, self.shares.noises, strict=True
        ):
            answered = [turn for turn in turns if name in turn["answers"]]
            scales = [one["scale"] for turn in answered for one in turn["requests"][name]["sums"]]
            cost = math.fsum((2 / scale) ** noise.order / noise.order for scale in scales)
            rho, epsilon = (cost, None) if noise.law == "gaussian" else (None, cost)
            n = answered[0]["answers"][name]["n"] if answered else client.n
            yield Spending(name, n, len(answered), rho, epsilon, name in self.state["dropped"])

    def _result(self, progress: Progress, found: Estimates) -> Progress:
        targets = self.state["targets"]
        values = dict(zip(targets, found.values[0].tolist(), strict=True))
        errors = {
            x: e if e < math.inf else None
            for x, e in zip(targets, found.errors[0].tolist(), strict=True)
        }
        half = critical(0.05)
        withheld = [name for name, error in errors.items() if error is None]
        return replace(
            progress,
            estimate=values,
            standard_error=errors,
            interval={
                x: (values[x] - half * e, values[x] + half * e) if e else None
                for x, e in errors.items()
            },
            scale={name: scale for name, (_, scale) in targets.items()},
            floor={name: floor for name, (floor, _) in targets.items()},
            strength=self.state["strength"],
            assumptions=ASSUMED
            + CONSTANT * (self.state["form"]["model"] == "proportional-hazards"),
            notes=(TOO_FEW.format(checks.some(withheld)),) * bool(withheld),
        )


def _moved(request: Request, move: Callable[[Array], Array]) -> Request:
    """Between the study's coefficients and a site's own columns."""
    fields = request._asdict().items()
    moved: list[Any] = [move(x) if AXES.get(key, "")[:1] == "p" else x for key, x in fields]
    return type(request)(*moved)


def _null(request: Request, rows: Array, weights: Array) -> Array:
    """What stands for a record that a site lacks: one that says nothing."""
    if isinstance(request, Count):
        return -np.ones(1)
    if not isinstance(request, Scores):
        return np.zeros(request.centre.shape[1])
    null = np.zeros(request.view.shape[-1] + 1)
    null[0] = np.clip(np.average(rows, 0, weights) @ request.offset[0] + request.shift[0], -1, 1)
    null[-1] = (1 - null[0] ** 2) * request.order / 2
    return null
