"""The strategy against the real Flower, with its ClientApps run in this process."""

import os
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1")
pytest.importorskip("flwr")

from flwr.app import Array, ArrayRecord, Context, Error, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp.strategy import FedAvg, FedAvgM

from vantrees.base.errors import InputError, VantreesError
from vantrees.experiments.flower import RuleStrategy
from vantrees.protocols.server_rules import RULES

START = {"w": np.arange(6.0).reshape(2, 3) / 5, "b": np.array([1.0, -1.0]), "t": np.array(0.5)}
SIZES = {11: 10, 12: 30, 13: 60}
SETTINGS = {"learning_rate": 0.3, "beta": 0.8, "damping": 0.7, "beta2": 0.9, "adaptivity": 0.05}


@pytest.fixture(autouse=True)
def identity(monkeypatch):
    """Newer versions stamp messages with what their runtime sets."""
    with suppress(ImportError):
        from flwr.supercore.task_identity import TaskIdentity

        for name in "_run_id", "_node_id", "_task_id":
            monkeypatch.setattr(TaskIdentity, name, 1)


def context_of(node):
    return Context(run_id=1, node_id=node, node_config={}, state=RecordDict(), run_config={})


class LocalGrid:
    def __init__(self, app):
        self.app, self.contexts = app, {node: context_of(node) for node in SIZES}

    def get_node_ids(self):
        return list(self.contexts)

    def send_and_receive(self, messages, *, timeout=None):
        for message in messages:
            try:
                yield self.app(message, self.contexts[message.metadata.dst_node_id])
            except RuntimeError as error:
                yield Message(Error(0, str(error)), reply_to=message)


def record_of(arrays):
    return ArrayRecord({key: Array(np.asarray(array)) for key, array in arrays.items()})


def trained(strategy, answer, start=START, rounds=5, sizes=SIZES):
    """The final arrays, where `answer(arrays, node, round)` is what a client sends."""
    app = ClientApp()

    @app.train()
    def train(message, context):
        arrays = {key: array.numpy() for key, array in message.content["arrays"].items()}
        sent = answer(arrays, context.node_id, message.content["config"]["server-round"])
        metrics = MetricRecord({"num-examples": sizes[context.node_id]})
        return Message(RecordDict({"arrays": record_of(sent), "m": metrics}), reply_to=message)

    result = strategy.start(LocalGrid(app), record_of(start), num_rounds=rounds)
    return {key: array.numpy() for key, array in result.arrays.items()}


def strategy_of(method="sofim", replies="gradients", **options):
    return RuleStrategy(method, replies=replies, fraction_evaluate=0.0, **SETTINGS | options)


def gradients(arrays, node, round_):
    """In another order than the model's."""
    return {key: np.sin(arrays[key] * node) + arrays[key] / round_ for key in reversed(arrays)}


def weights(arrays, node, round_):
    return {key: arrays[key] - value for key, value in gradients(arrays, node, round_).items()}


def flat(arrays):
    return np.concatenate([np.ravel(arrays[key]) for key in START])


def by_hand(method, present=lambda round_: SIZES):
    """With dense inverses, and none of the package's rules."""
    rate, beta, damping, beta2, tau = SETTINGS.values()
    theta, m, v = flat(START), np.zeros(9), np.zeros(9)
    for round_ in filter(present, range(1, 6)):
        g = np.mean([gradients({0: theta}, node, round_)[0] for node in present(round_)], axis=0)
        before, m = m, beta * m + (1 - beta) * g
        v = v - (1 - beta2) * (g**2 * np.sign(v - g**2) if method == "yogi" else v - g**2)
        inverse, lagged = (np.linalg.inv(np.outer(x, x) + damping * np.eye(9)) for x in (m, before))
        steps = {"gd": g, "ema": m, "adam": m / (v**0.5 + tau), "yogi": m / (v**0.5 + tau)}
        steps |= {"sofim": inverse @ g, "sofim-momentum": inverse @ m, "sofim-lagged": lagged @ g}
        theta = theta - rate * steps[method]
    return theta


@pytest.mark.parametrize("method", RULES)
@pytest.mark.parametrize("answer", [gradients, weights])
def test_rounds_equal_the_rule_by_hand(method, answer):
    found = trained(strategy_of(method, answer.__name__), answer)
    assert flat(found) == pytest.approx(by_hand(method), abs=1e-10)


def test_weighted_gd_is_flowers_fedavg():
    ours = trained(strategy_of("gd", "weights", learning_rate=1, weighted=True), weights)
    assert flat(ours) == pytest.approx(flat(trained(FedAvg(fraction_evaluate=0.0), weights)))


def test_ema_is_flowers_server_momentum():
    start = {key: np.atleast_1d(array) for key, array in START.items()}
    theirs = FedAvgM(fraction_evaluate=0.0, server_learning_rate=0.3 * 0.2, server_momentum=0.8)
    ours = strategy_of("ema", "weights", weighted=True)

    def answer(arrays, node, round_):  # FedAvgM pairs arrays by position
        return dict(reversed(weights(arrays, node, round_).items()))

    assert flat(trained(ours, answer, start)) == pytest.approx(flat(trained(theirs, answer, start)))


def test_a_second_run_repeats_the_first_exactly():
    strategy = strategy_of("adam")
    assert (flat(trained(strategy, gradients)) == flat(trained(strategy, gradients))).all()


@pytest.mark.parametrize("replies", ["gradients", "weights"])
def test_arrays_keep_their_order_shape_and_dtype(replies):
    start = {
        "count": np.array(2**60 + 1),
        "half": np.ones((2, 1), np.float16),
        "frozen": np.float32([0.1, 0.2]),
        "single": np.asfortranarray(np.float32([[1, 2], [3, 4]])),
        "mask": np.array([True, False]),
    }

    def halving(arrays, node, round_):  # as a gradient, or as the new weights
        return {key: arrays[key] / 2 for key in ("count", "half", "single")}

    found = trained(strategy_of("gd", replies, learning_rate=1), halving, start, rounds=2)
    assert list(found) == list(start)
    for key, array in start.items():
        expected = array / 4 if key in ("half", "single") else array
        np.testing.assert_array_equal(found[key], expected, strict=True)


@pytest.mark.parametrize("failure", ["error", np.nan, np.inf])
def test_failed_replies_are_left_out_and_an_empty_round_changes_nothing(failure):
    def present(round_):
        return {2: [11, 13], 3: []}.get(round_, SIZES)

    def answer(arrays, node, round_):
        if node in present(round_):
            return gradients(arrays, node, round_)
        if failure == "error":
            raise RuntimeError("the site is down")
        return arrays | {"t": failure}

    assert flat(trained(strategy_of(), answer)) == pytest.approx(by_hand("sofim", present))


@pytest.mark.parametrize("failure", ["error", "nan", "no examples"])
def test_a_run_without_a_usable_round_ends_with_the_initial_arrays(failure):
    def answer(arrays, node, round_):
        if failure == "error":
            raise RuntimeError("the site is down")
        return arrays | {"t": np.nan} if failure == "nan" else {}

    sizes = dict.fromkeys(SIZES, int(failure != "no examples"))
    assert (flat(trained(strategy_of(), answer, sizes=sizes)) == flat(START)).all()


@pytest.mark.parametrize("replies", ["gradients", "weights"])
def test_an_array_that_one_reply_leaves_out_has_no_gradient_there(replies):
    def answer(arrays, node, round_):
        sent = {key: 3.0 + 0 * x if replies == "gradients" else x - 3 for key, x in arrays.items()}
        return {key: sent[key] for key in {11: "wbt", 12: "w", 13: "bw"}[node]}

    found = trained(strategy_of("gd", replies, learning_rate=1), answer, rounds=1)
    assert flat(START) - flat(found) == pytest.approx([3] * 6 + [2, 2, 1])


def replied(contents):
    """The result of a round of training and evaluation, where `contents(node)` is each reply."""
    app = ClientApp()
    for register in app.train(), app.evaluate():
        register(
            lambda sent, context: Message(RecordDict(contents(context.node_id)), reply_to=sent)
        )
    strategy = RuleStrategy("gd", replies="gradients", learning_rate=1)
    return strategy.start(LocalGrid(app), record_of(START), num_rounds=1)


def test_replies_may_differ_in_their_metrics_and_in_the_names_of_their_records():
    def contents(node):
        metrics = {"num-examples": SIZES[node], "loss": node, f"own-{node}": 1, "list": [0] * node}
        return {f"a{node}": record_of(START), f"m{node}": MetricRecord(metrics)}

    result = replied(contents)
    for metrics in result.train_metrics_clientapp, result.evaluate_metrics_clientapp:
        assert dict(metrics[1]) == {"loss": pytest.approx(12.5)}


def test_an_evaluation_without_examples_gives_no_metrics():
    metrics = MetricRecord({"num-examples": 0, "loss": 1})
    assert not replied(lambda node: {"m": metrics}).evaluate_metrics_clientapp


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ({"m": {"num-examples": 1}}, "one ArrayRecord; found 0"),
        ({}, "one MetricRecord; found 0"),
        ({"m": {"examples": 1}}, "has no num-examples"),
        ({"m": {"num-examples": [1, 2]}}, "num-examples must be a number"),
    ],
)
def test_a_reply_without_its_records_is_refused(records, message):
    with pytest.raises(InputError, match=f"round 1, node 11: .*{message}"):
        replied(lambda node: {key: MetricRecord(record) for key, record in records.items()})


def test_a_client_without_examples_is_left_out():
    found = trained(strategy_of(), gradients, sizes=SIZES | {12: 0})
    assert flat(found) == pytest.approx(by_hand("sofim", lambda round_: [11, 13]))


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        ({"w": np.zeros((3, 2))}, r"'w' must be real numbers of the model's shape \(2, 3\)"),
        ({"b": np.zeros(1)}, "'b' must be real numbers"),
        ({"b": np.zeros(2, complex)}, "'b' must be real numbers"),
        ({"bias": np.zeros(2)}, "the model has no array 'bias'"),
        ({}, "the reply holds none"),
    ],
)
def test_a_reply_that_does_not_fit_is_refused(sent, message):
    with pytest.raises(InputError, match=f"round 1, node 11: {message}"):
        trained(strategy_of(), lambda *_: sent)


@pytest.mark.parametrize("start", [{}, {"n": np.arange(3)}, {"w": [np.nan]}, {"w": [1j]}])
def test_a_model_that_cannot_be_trained_is_refused(start):
    with pytest.raises(InputError, match="the model"):
        trained(strategy_of(), gradients, start)


def test_negative_examples_are_refused():
    with pytest.raises(InputError, match="node 12: num-examples must be at least 0"):
        trained(strategy_of(weighted=True), gradients, sizes=SIZES | {12: -70})


def test_divergence_is_reported():
    with pytest.raises(VantreesError, match="diverged in round 2"):
        trained(strategy_of("gd", learning_rate=1e3), gradients, {"w": np.float16([1])})


@pytest.mark.parametrize(
    ("key", "value"),
    {
        "method": "scaffold",
        "replies": "updates",
        "learning_rate": 0,
        "beta": 1,
        "damping": -1,
        "beta2": np.nan,
        "adaptivity": 0,
        "weighted": "no",
    }.items(),
)
def test_bad_settings_are_refused(key, value):
    with pytest.raises(InputError, match=f"^{key} "):
        strategy_of(**{key: value})


def test_the_manuals_example_finds_the_coefficients_and_keeps_its_budget(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "guides" / "flower.md").read_text("utf-8")
    (code,) = re.findall(r"^```py\n(.*?)^```", page, re.M | re.S)
    monkeypatch.setattr(random, "_urandom", np.random.default_rng(0).bytes)
    monkeypatch.chdir(tmp_path)
    exec(code, example := {})
    grid = LocalGrid(example["client"])
    example["server"](grid, context_of(1))
    assert np.load("theta.npy") == pytest.approx([1, -2, 0.5], abs=0.1)
    further = strategy_of().start(grid, record_of({"theta": np.zeros(3)}), num_rounds=1)
    assert not further.arrays["theta"].numpy().any()
