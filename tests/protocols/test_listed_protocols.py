"""What every protocol in PROTOCOLS must do, on each example that it fits."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial
from pkgutil import resolve_name

import numpy as np
import pytest
import torch

from tests.protocols.audits import audited, neighbours
from tests.simulation.simulated_studies import EXAMPLES, scenario_named
from vantrees.numerics.arrays import Seeded
from vantrees.protocols import PROTOCOLS
from vantrees.protocols.protocol import Tuning, fitting
from vantrees.protocols.site import Site
from vantrees.simulation import saved, trials

KINDS = {path: resolve_name(f"vantrees.protocols.{path}") for _, path in PROTOCOLS}
NUMPY = trials.Engine(Seeded)
each_protocol = pytest.mark.parametrize("path", KINDS)


@cache
def cases(path):
    """Tuned without rehearsals, since all of this must hold at any setting."""
    kind, scenarios = KINDS[path], map(scenario_named, EXAMPLES)
    tuning = Tuning(3 if kind.takes_rounds else None, None, lambda protocol: 0.0)
    found = [
        (s, kind.tuned(s.outline, tuning)) for s in scenarios if s.entries and kind.fits(s.outline)
    ]
    assert found, "it fits no example: add a study to STUDIES"
    return found


@cache
def audits(path):
    return [audited(scenario, protocol.run) for scenario, protocol in cases(path)]


class AsTensors(Seeded):
    """NumPy's very draws."""

    def normal(self, shape):
        return torch.asarray(super().normal(shape))

    def uniform(self, shape):
        return torch.asarray(super().uniform(shape))

    def tensor(self, values):
        return torch.asarray(values, dtype=torch.float64, copy=True)


def through_json(value):
    return json.loads(json.dumps(value, default=lambda array: array.tolist(), allow_nan=False))


def by_post(protocol, sites, start):
    """The sites have only the class, and all that passes is text."""
    server, answers = protocol.server(start), None
    for _ in range(protocol.rounds):
        requests, answers = server.send(answers), {}
        for place, request in requests.items():
            request = type(request)(**through_json(vars(request)))
            sent = sites[place].answer(type(protocol).site, request)
            arrays = {key: np.array(x) for key, x in through_json(vars(sent)).items()}
            answers[place] = replace(sent, **arrays)
    with pytest.raises(StopIteration) as ended:
        server.send(answers)
    return ended.value.value


@each_protocol
def test_numpy_through_json_agrees_with_torch(path):
    for scenario, protocol in cases(path):
        posted = trials.losses(scenario, {"": partial(by_post, protocol)}, 5, 0, NUMPY)
        direct = trials.losses(scenario, {"": protocol.run}, 5, 0, trials.Engine(AsTensors))
        assert posted == pytest.approx(direct.numpy(), rel=1e-6)


@each_protocol
def test_it_spends_no_more_than_its_budget(path):
    assert 0 < max(share for audit in audits(path) for share in audit.spent) <= 1 + 1e-9


@each_protocol
def test_one_record_moves_a_sum_by_at_most_its_sensitivity(path):
    assert all(audit.moved <= 1 + 1e-9 for audit in audits(path))


class Twinned(Site):
    """Holds a neighbouring data set too."""

    def answer(self, half, request):
        law, random = self._law, Seeded(0)
        public = {key: random.tensor(x) for key, x in request.public.items()}
        pair = neighbours(law, replace(self.entry, unit="record"), self._records, random)
        with np.errstate(all="ignore"):
            one, other = (half(law, records, **public) for records in pair)
        assert one.shape[:-1] == self._records.y.shape[:-1]
        assert np.allclose(one[:, :, 1:], other[:, :, 1:], rtol=1e-12, atol=0)
        return super().answer(half, request)


@each_protocol
def test_a_records_vector_depends_on_no_other_record(path, monkeypatch):
    monkeypatch.setattr(trials, "Site", Twinned)
    for scenario, protocol in cases(path):
        assert np.isfinite(trials.losses(scenario, {"": protocol.run}, 2, 0, NUMPY)).all()


@each_protocol
def test_its_risk_is_not_below_the_floor(path):
    for scenario, protocol in cases(path):
        (losses,) = trials.losses(scenario, {"": protocol.run}, 400, 0, NUMPY)
        assert losses.mean() + 4 * losses.std() / 400**0.5 >= scenario.lower_bound


@each_protocol
def test_its_name_finds_it(path):
    name = next(name for name, listed in PROTOCOLS if listed == path)
    assert all(fitting(scenario.outline)[name] is KINDS[path] for scenario, _ in cases(path))


@pytest.mark.parametrize(
    "path", [path for path in KINDS if path.startswith(("linear", "logistic", "descent", "freq"))]
)
def test_the_first_protocols_waste_neither_budget_nor_clip(path):
    for audit in (audit for audit in audits(path) if audit.spent):
        assert audit.spent == pytest.approx([1] * len(audit.spent))
        assert audit.moved > 0.4 or "Subset" in path


WITHOUT_TORCH = """
import sys; sys.modules["torch"] = None
from functools import partial
from pathlib import Path
from vantrees.numerics.arrays import Seeded
from vantrees.protocols.protocol import Tuning, fitting
from vantrees.simulation import saved, trials

engine = trials.Engine(Seeded)
for name, file in zip(sys.argv[1::2], sys.argv[2::2]):
    scenario, _ = saved.load(Path(file))
    kind, rehearse = fitting(scenario.outline)[name], partial(trials.rehearsed, scenario, engine)
    tuning = Tuning(2 if kind.takes_rounds else None, None, rehearse)
    print(rehearse(kind.tuned(scenario.outline, tuning)))
"""


def test_each_is_tuned_and_runs_without_torch(tmp_path):
    words = []
    for place, (name, path) in enumerate(PROTOCOLS):
        saved.save(cases(path)[0][0], file := tmp_path / f"{place}.json")
        words += [name, file]
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", WITHOUT_TORCH, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    risks = np.array(done.stdout.split(), float)
    assert len(risks) == len(PROTOCOLS)
    assert np.isfinite(risks).all()
