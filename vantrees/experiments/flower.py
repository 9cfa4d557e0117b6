"""The server rules as a Flower strategy. It adds no noise: privacy is the clients' own work."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees import checks
from vantrees.errors import InputError, VantreesError, inside, needs_extra
from vantrees.experiments.rules import RULES, Server, Settings

with needs_extra("flower"):
    from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord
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
        answered, _ = self._check_and_log_replies(replies, is_train=True)
        total, count, used = np.zeros_like(model.vector), 0.0, []
        # A sum in the order of arrival would round differently from run to run.
        for reply in sorted(answered, key=lambda reply: reply.metadata.src_node_id):
            with inside(place := f"round {server_round}, node {reply.metadata.src_node_id}"):
                gradient, weight = self._gradient(model, reply), self._weight(reply)
            if not np.isfinite(gradient).all():
                LOG.warning("%s: the reply is not finite, and is left out.", place)
            elif weight:
                total += weight * gradient
                count += weight
                used.append(reply.content)
        if not used:
            LOG.warning("round %d: no reply can be used, so the model stays.", server_round)
            return None, None
        with np.errstate(over="ignore", invalid="ignore"):
            arrays = model.at(model.vector - self._learning_rate * self._server.step(total / count))
        if not all(np.isfinite(arrays[key]).all() for key in model.places):
            raise VantreesError(f"training diverged in round {server_round}. Lower learning_rate.")
        record = ArrayRecord({key: Array(array) for key, array in arrays.items()})
        return record, self.train_metrics_aggr_fn(used, self.weighted_by_key)

    def _gradient(self, model: "_Model", reply: Message) -> NDArray[np.float64]:
        """Zero for an array that the reply leaves out."""
        (record,) = reply.content.array_records.values()
        if self._replies == "gradients":
            return model.flat(record, np.zeros_like(model.vector))
        return model.vector - model.flat(record, model.vector.copy())

    def _weight(self, reply: Message) -> float:
        (metrics,) = reply.content.metric_records.values()
        examples = checks.number(self.weighted_by_key, metrics[self.weighted_by_key])
        return examples if self._weighted else float(examples > 0)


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


def _decay(key: str, value: float) -> float:
    return checks.number(key, value) and checks.probability(key, value)  # 0 keeps no memory
