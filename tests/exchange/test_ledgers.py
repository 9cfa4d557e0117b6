"""Nothing is lost or spent twice."""

import errno
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scipy import stats

from vantrees.exchange import files
from vantrees.exchange.ledgers import Ledger
from vantrees.exchange.rows import Reading

RHO, LEDGER = ("--rho", "0.1"), Path("ledger-north.json")
REQUEST, ANSWER = Path("exchange/request-1-north.json"), Path("exchange/answer-1-north.json")


@pytest.fixture
def started(sites):
    assert sites.start().exit_code == 0
    return sites


def assert_refused(sites, message, *flags, **where):
    before, result = sites.files(), sites.answer(*flags, **where)
    assert (result.exit_code, result.stderr.count("\n"), sites.files()) == (2, 1, before)
    assert message in result.stderr


def resealed(path, change):
    change(content := json.loads(path.read_text()))
    path.write_text(json.dumps(content | {"checksum": files.digest(content)}))


def test_a_dry_run_spends_nothing(started):
    before, found = started.files(), json.loads(started.answer(*RHO, "--dry-run", "--json").stdout)
    assert started.files() == before
    assert found["cost"] + found["later"] == pytest.approx(1)


def test_a_repeated_request_gets_the_stored_answer(started):
    started.answer(*RHO)
    before = started.files()
    ANSWER.unlink()
    Path("north.csv").unlink()
    assert "nothing more was spent" in started.answer().stdout
    assert started.files() == before


@pytest.mark.parametrize("failing", [1, 3], ids=["ledger", "answer"])
def test_a_full_disk_releases_nothing_or_loses_nothing(started, monkeypatch, failing):
    calls, real = [], files.os.fsync

    def fsync(descriptor):
        if len(calls := fsync.calls) + 1 == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        calls.append(real(descriptor))

    fsync.calls = calls
    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", fsync)
        assert "no space left" in started.answer(*RHO).stderr
    assert (ANSWER.exists(), LEDGER.exists()) == (False, failing == 3)
    assert started.answer(*RHO).exit_code == 0
    assert Ledger.read(LEDGER).answers == [json.loads(ANSWER.read_text())]


def test_two_processes_at_once_spend_once(started):
    shutil.copytree("exchange", "copy")
    flags = "--site", "north", "--data", "north.csv", *RHO
    each = [
        [sys.executable, "-m", "vantrees", "run", "answer", x, *flags] for x in ("exchange", "copy")
    ]
    processes = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for words in each]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(Ledger.read(LEDGER).answers) == 1
    assert ANSWER.read_bytes() == Path("copy", ANSWER.name).read_bytes()


def test_a_damaged_edited_or_foreign_request(started):
    text = REQUEST.read_text()
    for damage in text[:200], text.replace('"n": 300', '"n": 301'), "[]":
        REQUEST.write_text(damage)
        assert_refused(started, "send it again", *RHO)
    shutil.copy("exchange/request-1-south.json", REQUEST)
    assert_refused(started, "not for this site", *RHO)
    REQUEST.write_text(text)
    started.answer(*RHO)
    resealed(REQUEST, lambda content: content["sums"][0].update(shift=0.5))
    assert_refused(started, "stale or was edited")


@pytest.mark.parametrize("scale", [1e-3, 0, -1, 1e-320])
def test_a_request_for_too_little_noise(started, scale):
    resealed(REQUEST, lambda content: content["sums"][0].update(scale=scale))
    assert_refused(started, "budget" if scale == 1e-3 else "scale", *RHO)


def test_one_budget_serves_all_studies(sites):
    for folder in "one", "two", "three":
        sites.start(folder, privacy={"rho": 0.04}, clients=[{"name": "north", "n": 300}])
    for folder in "one", "two", "one", "two":
        assert sites.answer(*RHO, exchange=folder).exit_code == 0
        sites.run("run", "collect", folder)
    assert float(Ledger.read(LEDGER).spent) == pytest.approx(0.8)
    assert_refused(sites, "20.0% is left", exchange="three")


def test_a_coordinator_that_hides_its_later_rounds_is_stopped_at_the_budget(started):
    for run in range(9):
        resealed(REQUEST, lambda content, run=run: content.update(run=f"r{run}", later=[]))
        ANSWER.unlink(missing_ok=True)
        started.answer(*RHO)
    assert 0.75 < Ledger.read(LEDGER).spent <= 1


@pytest.mark.parametrize(
    "flags", [("--rho", "0.2"), ("--epsilon", "1"), ("--n", "5"), ("--subject", "arm")]
)
def test_the_first_use_fixes_the_rest(started, flags):
    started.round()
    assert_refused(started, "at its first use", *flags)


def test_a_missing_older_or_damaged_ledger_is_no_fresh_budget(started):
    started.answer(*RHO)
    older = LEDGER.read_text()
    LEDGER.unlink()
    assert_refused(started, "has answered before", *RHO)
    LEDGER.write_text(older)
    started.round()
    started.answer()
    for text in older, "", LEDGER.read_text().replace('"rho": 0.1', '"rho": 9'):
        LEDGER.write_text(text)
        assert_refused(started, "estore it", *RHO)
    LEDGER.unlink()
    for path in Path("exchange").glob("answer-*"):
        path.unlink()
    assert_refused(started, "has answered before", *RHO)


def test_another_name_does_not_give_a_table_a_second_budget(started):
    started.answer(*RHO)
    result = started.run(
        "run", "answer", "exchange", "--site", "south", "--data", "north.csv", *RHO
    )
    assert "already the ledger of north.csv" in result.stderr


def test_pure_epsilon_allows_no_gaussian_noise(started):
    assert_refused(started, "no pure epsilon allows", "--epsilon", "50")


@pytest.mark.parametrize("epsilon", [1e-3, 0.5, 4])
def test_laplace_noise_is_charged_at_least_what_it_costs(epsilon):
    """Randomised response is the worst of all pure mechanisms."""

    def share(**budget):
        return Ledger(budget, 1, Reading(), "").share("laplace", [epsilon])

    assert share(rho=1) >= epsilon * math.tanh(epsilon / 2)
    assert share(mu=1) >= (2 * stats.norm.ppf(1 / (1 + math.exp(-epsilon)))) ** 2
    assert share(epsilon=2 * epsilon, delta=1e-5) == 0.5
