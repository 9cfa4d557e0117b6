"""The server rules as a Flower strategy. It adds no noise: privacy is the clients' own work."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks
from vantrees.base.errors import InputError, VantreesError, inside, needs_extra
from vantrees.protocols.server_rules import RULES, Server, Settings

with needs_extra("flower"):
    from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
    from flwr.serverapp import Grid
    from flwr.serverapp.strategy import FedAvg

__all__ = ["RuleStrategy"]

REPLIES = ("gradients", "weights")
LOG = logging.getLogger("flwr")


class RuleStrategy(FedAvg):  # type: ignore[misc, unused-ignore]
    """A Flower strategy: theta = theta - `learning_rate` rule(G), over all of a model's arrays.

    `method` is the rule: "gd", "ema", "sofim", "sofim-momentum", "sofim-lagged", "adam" or "yogi".
    `beta`, `damping`, `beta2` and `adaptivity` are as for `train`. If the clients' `replies` are
    "gradients", G is their mean. If they are "weights", G is theta minus their mean. The mean is
    plain, or `weighted` by the clients' numbers of examples.

    It adds no noise. It is a subclass of Flower's `FedAvg`, with the same methods, and `options`
    are the keywords of that class.
    """

    def __init__(
        self,
        method: str,
        *,
        replies: str,
        learning_rate: float,
        beta: float = Settings.beta,
        damping: float = Settings.damping,
        beta2: float = Settings.beta2,
        adaptivity: float = Settings.adaptivity,
        weighted: bool = False,
        **options: Any,
    ) -> None:
        self._method = checks.choice("method", method, RULES)
        self._replies = checks.choice("replies", replies, REPLIES)
        self._learning_rate = checks.scale("learning_rate", learning_rate)
        self._settings = Settings(
            beta=_decay("beta", beta),
            damping=checks.scale("damping", damping),
            beta2=_decay("beta2", beta2),
            adaptivity=checks.scale("adaptivity", adaptivity),
        )
        self._weighted = checks.flag("weighted", weighted)
        self._server = Server(self._method, self._settings)
        self._model: _Model | None = None
        super().__init__(**options)

    def summary(self) -> None:
        rule = f"{self._method} on {self._replies}, learning rate {self._learning_rate:g}"
        LOG.info("\t├──> Server rule: %s, %s", rule, self._settings)
        super().summary()

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        if server_round == 1:  # a second run must not inherit the first one's momentum
            self._server = Server(self._method, self._settings)
        self._model = _Model(arrays)
        return list(super().configure_train(server_round, arrays, config, grid))

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        if (model := self._model) is None:
            raise VantreesError("call configure_train before aggregate_train, as start does.")
        total, count, used = np.zeros_like(model.vector), 0.0, []
        for place, content, weight in self._answers(server_round, replies, is_train=True):
            with inside(place):
                gradient = self._gradient(model, content)
            if np.isfinite(gradient).all():
                total += weight * gradient
                count += weight
                used.append(content)
            else:
                LOG.warning("%s: the reply is not finite, and is left out.", place)
        if not used:
            LOG.warning("round %d: no reply can be used, so the model stays.", server_round)
            # With None here, a run without a usable round would end with no arrays at all.
            return _record(model.arrays), None
        with np.errstate(over="ignore", invalid="ignore"):
            arrays = model.at(model.vector - self._learning_rate * self._server.step(total / count))
        if not all(np.isfinite(arrays[key]).all() for key in model.places):
            raise VantreesError(f"training diverged in round {server_round}. Lower learning_rate.")
        return _record(arrays), self.train_metrics_aggr_fn(_alike(used), self.weighted_by_key)

    def aggregate_evaluate(
        self, server_round: int, replies: Iterable[Message]
    ) -> MetricRecord | None:
        used = [content for _, content, _ in self._answers(server_round, replies, is_train=False)]
        return self.evaluate_metrics_aggr_fn(_alike(used), self.weighted_by_key) if used else None

    def _answers(
        self, server_round: int, replies: Iterable[Message], is_train: bool
    ) -> Iterator[tuple[str, RecordDict, float]]:
        """The place, content and weight of each reply that has examples."""
        # Flower's own validation ends the run if two replies differ in a key.
        answered, _ = self._check_and_log_replies(replies, is_train=is_train, validate=False)
        # A sum in the order of arrival would round differently from run to run.
        for reply in sorted(answered, key=lambda reply: reply.metadata.src_node_id):
            with inside(place := f"round {server_round}, node {reply.metadata.src_node_id}"):
                metrics = _only("MetricRecord", reply.content.metric_records)
                if (key := self.weighted_by_key) not in metrics:
                    raise InputError(f"the reply's MetricRecord has no {key}. Add it.")
                examples = checks.number(key, metrics[key])
            if examples:
                yield place, reply.content, examples if self._weighted else 1.0

    def _gradient(self, model: "_Model", content: RecordDict) -> NDArray[np.float64]:
        """Zero for an array that the reply leaves out."""
        record = _only("ArrayRecord", content.array_records)
        if self._replies == "gradients":
            return model.flat(record, np.zeros_like(model.vector))
        return model.vector - model.flat(record, model.vector.copy())


class _Model:
    """Named arrays, with those of floats laid end to end. The others are not trained."""

    def __init__(self, record: Mapping[str, Array]) -> None:
        self.arrays = {key: array.numpy() for key, array in record.items()}
        self.places: dict[str, slice] = {}
        size = 0
        for key, array in self.arrays.items():
            if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
                raise InputError(f"the model's {checks.shown(key)} must hold finite real numbers.")
            if array.dtype.kind == "f":
                self.places[key] = slice(size, size := size + array.size)
        if not size:
            raise InputError("the model has no array of floats to train. Check initial_arrays.")
        self.vector = self.flat(record, np.empty(size))

    def flat(self, record: Mapping[str, Array], into: NDArray[np.float64]) -> NDArray[np.float64]:
        if unknown := [key for key in record if key not in self.arrays]:
            raise InputError(
                f"the model has no array {checks.shown(unknown[0])}. "
                f"{checks.suggestion(unknown[0], self.arrays)}"
            )
        if not (trained := [key for key in record if key in self.places]):
            raise InputError("the reply holds none of the model's arrays of floats.")
        for key in trained:
            array, shape = record[key].numpy(), self.arrays[key].shape
            if array.shape != shape or array.dtype.kind not in "iuf":
                raise InputError(
                    f"{checks.shown(key)} must be real numbers of the model's shape {shape}; "
                    f"found {array.dtype.name} of shape {array.shape}."
                )
            into[self.places[key]] = array.ravel()
        return into

    def at(self, vector: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """The arrays that `vector` stands for, in the model's order, shapes and dtypes."""
        return self.arrays | {
            key: vector[place].reshape(self.arrays[key].shape).astype(self.arrays[key].dtype)
            for key, place in self.places.items()
        }


def _record(arrays: Mapping[str, NDArray[Any]]) -> ArrayRecord:
    return ArrayRecord({key: Array(array) for key, array in arrays.items()})


def _only(kind: str, records: Mapping[str, Any]) -> Any:
    if len(records) != 1:
        raise InputError(f"a reply must have one {kind}; found {len(records)}.")
    return next(iter(records.values()))


def _alike(contents: list[RecordDict]) -> list[RecordDict]:
    """With only the metrics that all have, in one shape. Flower takes a missing one for zero."""
    records = [_only("MetricRecord", content.metric_records) for content in contents]
    shapes = [{(key, np.shape(value)) for key, value in record.items()} for record in records]
    odd = {key for key, _ in set.union(*shapes) - set.intersection(*shapes)}
    if odd:
        LOG.warning("the replies differ in the metrics %s, which are left out.", sorted(odd))
    alike = []
    for content, record in zip(contents, records, strict=True):
        kept = MetricRecord({key: value for key, value in record.items() if key not in odd})
        alike.append(RecordDict({**content, **dict.fromkeys(content.metric_records, kept)}))
    return alike


def _decay(key: str, value: float) -> float:
    return checks.number(key, value) and checks.probability(key, value)  # 0 keeps no memory
