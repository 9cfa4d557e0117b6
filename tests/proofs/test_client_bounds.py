"""One conformance suite for every kind of bound on a client, and what a new kind gains for free."""

import itertools
import json
import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from flint import arb

import vantrees as vt
from benchmarks.channels import seen_by, upper
from benchmarks.cut_records import SHAPES, Record, added, bernoulli, information, site, with_rows
from benchmarks.split_scores import with_splits
from tests.oracles import assert_tight, wishart
from tests.tables.saved_tables import saved, table
from vantrees.numerics import balls
from vantrees.privacy import CONSTANTS
from vantrees.proofs import checker
from vantrees.proofs.all_targets import AllTargets
from vantrees.proofs.bit_limits import BitLimit
from vantrees.proofs.client_bound import ClientBound
from vantrees.proofs.senders import Senders
from vantrees.proofs.top_k import TopK
from vantrees.proofs.trace import Trace
from vantrees.study.clients import PopulationClient
from vantrees.study.populations import Population, Stratum
from vantrees.study.rules import Rules
from vantrees.study.score_rows import SCORE_SHAPES


class Split(ClientBound):
    """D = ((1 - t)^2 + n sinh^2(epsilon/2) t^2) Tr Y'JY for any t: a kind with a choice."""

    name = "split"

    def applies(self, sender):
        privacy = sender.clients[0].privacy
        is_plain = isinstance(privacy, vt.PureDP) and privacy == vt.PureDP(privacy.epsilon)
        return is_plain and sender.rules.setting == "federated"

    def noise(self, sender):
        with balls.precision():
            client = sender.clients[0]
            return balls.up(client.n * (arb(client.privacy.epsilon) / 2).sinh() ** 2)

    def choose(self, seen, rows):
        best = 1 / (1 + seen.each(self.noise))
        return {row: [best[row]] for row in rows.tolist()}

    def value(self, sender, y):
        passed = (1 - 1 / (1 + self.noise(sender))) * sender.times(y)
        return float(np.vdot(y, passed)), 2 * passed

    def enclosure(self, seen, choices):
        t = seen.balls.of([(choices.get(row) or [0])[0] for row in range(len(seen))])
        return ((t - 1).square() + t.square() * seen.each(self.noise)) * seen.top(math.inf)


KINDS = [*checker.KINDS, Trace(), Split()]
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
SETTINGS = "federated", "curator", "no-privacy", "no-data"
RULES = [Rules(*pair) for pair in itertools.product(CONSTANTS, SETTINGS)]


def guarantees(epsilon):
    """Each holds for an epsilon-DP channel."""
    rho = epsilon**2 / 2
    renyi = vt.Renyi([2, 4], [2 * rho, 4 * rho])
    return vt.PureDP(epsilon), vt.ApproxDP(epsilon, 1e-6), vt.ZCDP(rho), renyi, vt.Public()


def logistic_site(rng):
    """A record with one of two rows of covariates and either outcome, and its client."""
    rows, weights, theta = rng.standard_normal((2, 3)), rng.uniform(0.1, 1, 2), rng.normal(0, 1, 3)
    mean = 1 / (1 + np.exp(-rows @ theta))
    chances = np.r_[weights * mean, weights * (1 - mean)] / weights.sum()
    record = Record(chances, np.vstack([rows, rows]) * np.r_[1 - mean, -mean][:, None])
    strata = [Stratum(rows, weights, np.ones(2))]
    drawn = Population("logistic-regression", strata, np.arange(3), 3, theta, np.zeros(3))
    return record, lambda **own: PopulationClient.of(vt.Client(fisher=1, **own), drawn)


def geometries(rng):
    """Information in each form, with a witness of each shape that fits it."""
    yield partial(vt.Client, fisher=wishart(rng, 3)), rng.standard_normal((3, 3))
    yield partial(vt.Client, factor=rng.standard_normal((2, 3))), rng.standard_normal((3, 1))
    yield with_rows(rng.standard_normal((4, 3))), rng.standard_normal((3, 2))
    yield partial(vt.Client, fisher=rng.uniform(0.5, 2, 3)), rng.standard_normal(3)
    yield partial(vt.Client, fisher=2.0), rng.standard_normal((3, 2))
    yield logistic_site(rng)[1], rng.standard_normal((3, 2))
    yield with_splits(bernoulli(0.1)), rng.standard_normal((1, 1))
    yield with_splits(bernoulli(0.4)), rng.standard_normal(1)


def cases(kind):
    rng, found = np.random.default_rng(0), []
    for epsilon, rules in itertools.product((0.3, 1.1), RULES):
        for privacy, (client, y) in itertools.product(guarantees(epsilon), geometries(rng)):
            shape = str(rng.choice(SCORE_SHAPES))
            one = client(n=5, count=2, scale=0.7, privacy=privacy, score_shape=shape)
            if isinstance(kind, BitLimit):
                one = replace(one, bits=int(rng.integers(1, 3)))
            found += [(s, y) for s in [Senders([one, one], 3, rules)[0]] if kind.applies(s)]
    assert found, "It applies to none of these cases. Add one to `guarantees` or `geometries`."
    return found


def plausible(terms, rng):
    """Choices of the length that a number and two square matrices take."""
    return np.r_[rng.exponential(), rng.random(terms**2) / terms, np.eye(terms).ravel()]


@every_kind
def test_the_enclosure_is_the_value_and_both_are_quadratic(kind):
    rng = np.random.default_rng(1)
    for sender, y in cases(kind):
        guide = kind.value(sender, y)
        choices = None if guide else plausible(y.shape[-1], rng)
        once = upper(kind, seen_by(sender, y), choices)
        if isinstance(kind, AllTargets):
            choices[0] *= 3  # its radius has the witness's unit
        thrice = upper(kind, seen_by(sender, -3 * y), choices)
        assert math.inf > thrice == pytest.approx(9 * once, rel=1e-6, abs=1e-12)
        if guide:
            values = guide[0], kind.value(sender, -3 * y)[0]
            assert values == pytest.approx((once, thrice), rel=1e-6, abs=1e-12)


@every_kind
def test_a_value_comes_with_its_gradient(kind):
    rng = np.random.default_rng(1)
    for sender, y in cases(kind):
        if guide := kind.value(sender, y):
            step = 1e-6 * rng.standard_normal(y.shape)
            change = kind.value(sender, y + step)[0] - kind.value(sender, y - step)[0]
            assert 2 * np.vdot(guide[1], step) == pytest.approx(change, rel=1e-4, abs=1e-11)


def channels(data_sets, epsilon, setting, rng):
    """Matrices of P(transcript | data set), each epsilon-DP in every record."""
    if setting == "no-data":
        yield np.ones((len(data_sets), 1))
        return
    if setting == "no-privacy":
        yield np.eye(len(data_sets))
    for chosen in itertools.product([0], *[(0, 1)] * min(data_sets.max(), 3)):
        # Randomised response by each record, and the truncated geometric mechanism on their count.
        bits, keep = np.array(chosen)[data_sets % 4], 1 / (1 + math.exp(-epsilon))
        reports = np.array(list(itertools.product((0, 1), repeat=bits.shape[1])))
        yield np.where(bits[:, None] == reports, keep, 1 - keep).prod(axis=2)
        counts = np.arange(bits.shape[1] + 1)
        geometric = np.exp(-epsilon * abs(bits.sum(axis=1)[:, None] - counts))
        geometric[:, [0, -1]] /= -math.expm1(-epsilon)
        yield geometric / geometric.sum(axis=1, keepdims=True)
    anything = np.exp(epsilon / 2 * rng.integers(0, 2, (len(data_sets), 6)))
    yield anything / anything.sum(axis=1, keepdims=True)


def sites(rng):
    """Records and their client: any law at all, and then scores of each shape."""
    for (values, n), skew in itertools.product([(2, 1), (2, 6), (4, 1), (4, 3)], (0, 2)):
        law = np.exp(skew * rng.standard_normal(values))
        law /= law.sum()
        scores = rng.standard_normal((values, 3))
        scores -= law @ scores
        yield [Record(law, scores)] * n, partial(vt.Client, n=n, factor=(scores.T * law**0.5).T)
    for shape in SHAPES[1:]:
        one = site(rng, shape, 3, 2 if shape in ("gaussian", "gaussian-noise") else 5)
        yield one.records, one.client
    for n in 1, 2, 3:
        record, client = logistic_site(rng)
        yield [record] * n, partial(client, n=n)
    for p, n in (0.5, 1), (0.01, 1), (0.05, 5):
        yield [bernoulli(p)] * n, partial(with_splits(bernoulli(p)), n=n)


@cache
def truths():
    """A curator's channel is any one for all records, so these serve in every setting."""
    rng, found = np.random.default_rng(3), []
    for (records, client), epsilon in itertools.product(sites(rng), (0.1, 2)):
        data_sets = np.array(list(np.ndindex(*(len(record.chances) for record in records))))
        dim = records[0].scores.shape[1]
        y = rng.standard_normal((dim, rng.integers(1, dim + 1)))
        data = added([Record(chances, scores @ y) for chances, scores in records])
        for setting in SETTINGS:
            tried = channels(data_sets, epsilon, setting, rng)
            truth = max(np.trace(information(data, channel)) for channel in tried)
            for privacy, constants in itertools.product(guarantees(epsilon), CONSTANTS):
                (sender,) = Senders([client(privacy=privacy)], dim, Rules(constants, setting))
                found.append((sender, seen_by(sender, y), truth))
        tried = channels(data_sets, epsilon, "federated", np.random.default_rng(0))
        if pairs := [np.trace(information(data, one)) for one in tried if one.shape[1] == 2]:
            (sender,) = Senders([client(privacy=vt.PureDP(epsilon), bits=1)], 3, Rules())
            found.append((sender, seen_by(sender, y), max(pairs)))
    return found


def untrusted(terms, rng):
    """Of any length, with some or all entries zero, negative, tiny or huge."""
    for length in 1, 2, 3, 2 * terms, 1 + 2 * terms**2:
        choices = plausible(terms, rng)[:length]
        wild = rng.choice([0, -1, -1e-3, 5e-324, 1e-160, 1e9, -1e9, 1e160, 1e300], length)
        yield from (choices, choices * wild[0], np.where(rng.random(length) < 0.3, wild, choices))


@every_kind
def test_no_channel_passes_more_whatever_the_choices(kind):
    rng, nearest = np.random.default_rng(4), 0
    for sender, seen, truth in truths():
        if kind.applies(sender):
            others = untrusted(seen.witness.y.shape[1], rng) if sender.rules.is_sharp else ()
            for choices in None, (), *others:
                bound = upper(kind, seen, choices)
                assert truth <= bound * (1 + 1e-9) + 1e-20, (sender, choices)
                if bound and sender.rules.setting != "no-privacy":
                    nearest = max(nearest, truth / bound)
    assert nearest > 0.3  # or these channels would show nothing


def test_kinds_have_names_of_their_own():
    assert len({kind.name for kind in KINDS}) == len(KINDS)


@pytest.fixture
def with_split():
    """Beside top_k alone, so that no other listed kind changes the values here."""
    listed, checker.KINDS[:] = list(checker.KINDS), [TopK(), Split()]
    yield
    checker.KINDS[:] = listed


@pytest.mark.parametrize("is_diagonal", [True, False])
@pytest.mark.usefixtures("with_split")
def test_a_listed_kind_is_solved_for_and_proved(is_diagonal):
    """Privacy leaves n gamma / (1 + n gamma) of J, where top_k leaves it all."""
    rng = np.random.default_rng(2)
    shapes = [np.diag(rng.uniform(1, 9, 3)) if is_diagonal else wishart(rng, 3) for _ in "ab"]
    clients = [
        vt.Client(n=n, fisher=j, privacy=vt.PureDP(1)) for n, j in zip((4, 30), shapes, strict=True)
    ]
    noises = [client.n * math.sinh(0.5) ** 2 for client in clients]
    passed = [c.n * g / (1 + g) * j for c, g, j in zip(clients, noises, shapes, strict=True)]
    bound = vt.lower_bound(vt.Problem(clients, vt.PriorInformation(1)))
    assert_tight(bound, np.trace(np.linalg.inv(sum(passed) + np.eye(3))))
    assert bound.gap <= 1e-6
    assert bound.clients[0].passed == pytest.approx(noises[0] / (1 + noises[0]))


@pytest.mark.usefixtures("with_split")
def test_a_certificate_keeps_the_choices_and_is_checked_by_them(tmp_path, write):
    one = vt.Client(n=4, fisher=1, privacy=vt.PureDP(1))
    vt.lower_bound(vt.Problem([one], vt.Box(1))).certificate.save(path := tmp_path / "proof.json")
    assert vt.verify(path)
    content = json.loads(path.read_text())
    assert content["choices"] == {
        "split": {"0": [pytest.approx(1 / (1 + 4 * math.sinh(0.5) ** 2))]}
    }
    assert not vt.verify(
        write(json.dumps(content | {"choices": {"split": {"0": [0.1]}}}), "a.json")
    )
    with pytest.raises(vt.InputError, match="choices"):
        vt.verify(write(json.dumps(content | {"choices": {"split": {"0": ["x"]}}}), "b.json"))


@pytest.mark.usefixtures("with_split")
def test_the_choices_follow_their_clients_to_a_study_in_another_order():
    clients = [vt.Client(n=n, fisher=1, privacy=vt.PureDP(1)) for n in (30, 2, 9)]
    certificate = vt.lower_bound(vt.Problem(clients, vt.Box(1))).certificate
    for order in itertools.permutations(clients):
        assert vt.verify(certificate, vt.Problem(order, vt.Box(1)))


@pytest.mark.usefixtures("with_split")
def test_the_choices_of_a_table_are_sealed(tmp_path):
    model = {"name": "linear-regression", "sigma": 1, "site": "site", "covariates": ["age"]}
    model["data"] = saved(table(), tmp_path)
    study = vt.load({"model": model, "prior": {"box": 1}, "privacy": {"epsilon": 1}})
    certificate = vt.lower_bound(study).certificate
    certificate.save(path := tmp_path / "proof.json")
    assert "split" not in path.read_text()
    assert vt.Certificate.load(path)._choices == certificate._choices != {}
    assert vt.verify(path)


@pytest.mark.usefixtures("with_split")
def test_a_kind_whose_floats_fail_keeps_the_witness_of_top_k(monkeypatch):
    monkeypatch.setattr(Split, "value", lambda *_: 1 / 0)
    one = vt.Client(n=100, fisher=[1, 100], privacy=vt.PureDP(1))
    bound = vt.lower_bound(vt.Problem([one], vt.PriorInformation(0)), constants="published")
    noise = 100 * math.sinh(0.5) ** 2
    assert_tight(bound, (1 / 100 + 1 / 10_000) * (1 + noise) / noise)
    assert "The solver failed" in bound.notes[-1]
