"""The sums before the noise, for any request, when one person differs by however much."""

import numpy as np
import pytest

from vantrees.exchange import noising
from vantrees.exchange.messages import Asked, Sum
from vantrees.exchange.rows import Reading, Records
from vantrees.protocols.whole.requests import Count, Scores, Slopes
from vantrees.protocols.whole.residuals import RESIDUALS
from vantrees.study.forms import Form

WILD = ["", "NA", "-", "?", "inf", "-Infinity", "1e400", "1e308", "-1e-320", "1.234", "1,234", "01"]
WILD += ["1.0", "TRUE", "yes", "text", "9" * 30, "0", "1", "-1", "2", "II", "Total", "1e9"]
HEADER = "id", "arm", "age", "stage", "y", "time"


def asked(model, law, rng):
    def any_(*shape):
        return rng.standard_normal((1, *shape)) * rng.choice([0.01, 1, 1, 1e8, 1e150], (1, *shape))

    levels = {"stage": ["1", "01", "1.0", "-", "inf", "II", "2"]}
    events = ["1", "inf"] if rng.random() < 0.5 else None
    terms = [["arm"], ["age"], ["stage"], ["arm", "age"]]
    form = Form(model, True, terms, levels, ["arm"], "y", "time", events, {"age": ["2"]})
    order = 2 if law == "gaussian" else 1
    sums = [
        Sum(Scores(any_(10) / 100, any_(10, 3), any_(10), any_(), order), any_(4)[0], 1),
        Sum(Slopes(any_(10), any_(10, 2), any_(10, 2), any_(2), None, order), any_(2)[0], 1),
        Sum(Count(order), any_(1)[0], 1),
    ]
    return Asked("run", "site", 1, 60, form, 1.0, 1.0, law, sums, []), order


@pytest.mark.parametrize("model", RESIDUALS)
@pytest.mark.parametrize("subject", [None, "id"])
@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), (";", None)])
def test_one_person_moves_a_sum_by_at_most_two(tmp_path, model, subject, separator, decimal):
    rng, path, largest = np.random.default_rng(0), tmp_path / "table.csv", 0
    columns = (
        range(60),
        ["0", "1"],
        ["1.234", "5.678", "60"],
        ["1", "01", "2"],
        ["0", "1"],
        ["1", "3"],
    )
    rows = np.stack([rng.choice(list(map(str, each)), 60) for each in columns], axis=1)
    rows[:, 2] = np.char.replace(rows[:, 2], ".", decimal or ".")
    reading = Reading(subject=subject, decimal=decimal)

    def sums(request, own):
        lines = [HEADER, *rows[:30], *own, *rows[30:]]
        path.write_text("".join(separator.join(f'"{x}"' for x in line) + "\n" for line in lines))
        return noising.sums(request, Records(reading.opened(path, False), reading, request.form))

    for turn in range(10):
        request, order = asked(model, ("gaussian", "laplace")[turn % 2], rng)
        found = [sums(request, [])]
        for wild in 0.2, 0.8:
            own = rows[rng.integers(60, size=5 if subject else 1)].astype(object)
            own = np.where(rng.random(own.shape) < wild, rng.choice(WILD, own.shape), own)
            own[:, 0] = "stranger"
            found.append(sums(request, own))
        for one, other in (0, 1), (0, 2), (1, 2):
            pairs = zip(found[one], found[other], strict=True)
            largest = max(largest, *(np.linalg.norm(a - b, order) for a, b in pairs))
    assert 1 < largest <= noising.SENSITIVITY


@pytest.mark.parametrize(
    ("law", "variance", "cost"), [("gaussian", 9, 2 / 9), ("laplace", 18, 2 / 3)]
)
def test_opendps_noise_is_the_simulated_one(law, variance, cost):
    """It has no seed, so the tolerance is seven standard errors."""
    assert np.var(noising.mechanism(law, 3.0)([0.0] * 3000)) == pytest.approx(variance, rel=0.3)
    assert noising.costs(law, [3.0]) == [pytest.approx(cost)]
