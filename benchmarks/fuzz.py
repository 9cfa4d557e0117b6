"""Random and damaged input for each reader: python -m benchmarks.fuzz [SECONDS [READER ...]]

Each reader gets SECONDS of processor time. A case depends only on its reader and its number, so
`attempt(reader, number)` repeats it.
"""

import io
import json
import math
import os
import re
import resource
import signal
import sys
import tomllib
import traceback
import warnings
from collections import Counter
from contextlib import chdir
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

import vantrees as vt
from benchmarks import fuzz_inputs as inputs
from benchmarks import fuzz_studies as studies
from benchmarks.assumed_programs import ideal
from benchmarks.fuzz_formulas import read_formula
from vantrees import solvers
from vantrees.display.json import json_of
from vantrees.study.rules import Rules

ROOT = Path(__file__).resolve().parents[1]
TEMPLATES = Path(vt.__file__).parent / "commands" / "templates"
MEMORY, PATIENCE = 8 * 10**9, 120
UNPARSED = ("not valid TOML", "not valid JSON", "not UTF-8", "no meaning", ": expected ")
CONTROLS = r"[\0-\x1f\x7f-\x9f\u2028\u2029]"


@cache
def problems():
    """The templates and the examples, by name, and one problem whose matrices are files."""
    paths = sorted([*TEMPLATES.glob("*.toml"), *ROOT.glob("examples/*.toml")])
    found = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}
    clients = [{"n": 9, "fisher": "m.csv"}, {"n": 90, "factor": "m.npy"}]
    return found | {"files": found["custom"] | {"clients": clients}}


@cache
def side_files():
    np.save(array := io.BytesIO(), inputs.SQUARE)
    rows = (ROOT / "examples" / "sites.csv").read_bytes().splitlines(keepends=True)
    matrix = b",intercept,age,dose\nintercept,2,1,0\nage,1,2.5,1\ndose,0,1,2\n"
    return {
        "m.csv": matrix,
        "m.npy": array.getvalue(),
        "sites.csv": b"".join(rows[:3] + rows[3::15]),
        "pilot.csv": studies.pilot(),
    }


def save(rng, name, tables, damage):
    content = inputs.written(tables, name.endswith(".json")).encode(errors="surrogatepass")
    Path(name).write_bytes(inputs.damaged_bytes(rng, content) if damage else content)
    return name


def read_problem(rng):
    names = list(problems())
    # A likelihood takes a hundred times as long as the others.
    weights = [{"likelihood": 0.1, "sites": 2, "files": 2, "custom": 2}.get(n, 1) for n in names]
    (name,) = rng.choices(names, weights)
    tables = inputs.varied(rng, problems()[name])
    damaged_problem(rng, tables, name in ("sites", "files") and rng.random() < 0.6)


def read_study(rng):
    tables = rng.choice(list(rng.choice([studies.PLAIN, studies.RICH]).values()))
    has_table = "data" in tables["model"]
    damaged_problem(rng, inputs.varied(rng, tables), has_table and rng.random() < 0.4)


def damaged_problem(rng, tables, damages_side):
    """No poison is let through. What loads has a bound, reports, and a proof that verifies."""
    for side, content in side_files().items():
        is_hit = damages_side and rng.random() < 0.7
        Path(side).write_bytes(inputs.damaged_bytes(rng, content) if is_hit else content)
    draw = 1 if damages_side else rng.random()
    if draw < 0.35:
        inputs.stretch(rng, tables)
    elif draw < 0.9:
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            inputs.mutate(rng, tables)
    path = save(rng, rng.choice(["a.toml", "a.json"]), tables, damage=0.9 <= draw < 1)
    study = vt.load(path)
    assert not inputs.is_poisoned(tables), "a value that no key takes was accepted"
    bound = vt.lower_bound(study, constants=rng.choice(["published", "sharp"]))
    assert bound.value >= 0
    assert 0 <= bound.gap <= 1
    json.dumps(json_of(bound), allow_nan=False)
    rng.choice([bound.__str__, bound.latex, bound._repr_html_])().encode()
    try:
        bound.certificate.save("proof.json")
        assert vt.verify("proof.json"), "the bound's own certificate was rejected"
    except vt.InputError as error:
        raise AssertionError(f"the bound's own certificate was refused: {error}") from None


@cache
def proved(name, variant):
    """A certificate's text, and the theorem's value from above under each set of constants.

    That value is the solver's, at a feasible allocation, so it owes nothing to the checker.
    """
    bound = vt.lower_bound(vt.load(inputs.varied(Random(variant), problems()[name])))
    bound.certificate.save("proof.json")
    ceilings = {}
    for constants in "published", "sharp":
        rules = Rules(constants)
        solution = solvers.solve(bound.problem, rules, "auto", solvers.Stop(1e-8, math.inf))
        ceilings[constants] = solution.upper * (1 + 1e-9)
    return Path("proof.json").read_text(), ceilings


def read_certificate(rng):
    name = rng.choice([n for n in problems() if n not in ("likelihood", "sites", "files")])
    try:
        text, ceilings = proved(name, rng.randrange(6))
    except vt.InputError:  # this variant does not fit the model
        text, ceilings = proved("custom", 0)
    damaged_certificate(rng, json.loads(text), ceilings)


@cache
def reached(name):
    """A certificate's text, and a protocol's variance, which owes nothing to vantrees."""
    vt.lower_bound(vt.load(studies.PLAIN[name])).certificate.save("proof.json")
    variance = ideal(studies.PLAIN[name], cells=16, nodes=5)[0]
    return Path("proof.json").read_text(), dict.fromkeys(("published", "sharp"), variance)


def read_study_certificate(rng):
    """Its clips and its sites' own witnesses are as untrusted as the rest."""
    text, ceilings = reached(rng.choice(list(studies.PLAIN)))
    content = json.loads(text) | {"lower_bound": 2 * ceilings["sharp"]}
    share = rng.choice([0, 0.1, 1])
    for own in content.get("choices", {}).values():
        for place, numbers in own.items():
            factors = rng.choice([[0.9, 1.1], [-1, 1], [0], [1e-300, 1e-9, 1e9, 1e90]])
            own[place] = [x * rng.choice(factors) if rng.random() < share else x for x in numbers]
    damaged_certificate(rng, content, ceilings)


def damaged_certificate(rng, content, ceilings):
    """While the problem is untouched, nothing above its true value is ever shown as proved."""
    problem, draw = content.pop("problem"), rng.random()
    if draw < 0.35:
        noise = rng.choice([0, 1e-12, 1e-6, 1e-3, 1])
        witness = np.array(content["witness"]) * rng.choice([1, 1, -1, 0, 1e-320, 1e-160, 1e90])
        witness *= 1 + noise * np.random.default_rng(rng.getrandbits(32)).normal(size=witness.shape)
        above = ceilings["sharp"] * rng.choice([0.5, 1.000001, 1.000001, 2, math.inf])
        content |= {
            "witness": witness.tolist(),
            "lower_bound": above if above < math.inf else "inf",
        }
    elif draw < 0.9:
        for _ in range(rng.choice([1, 1, 2, 3])):
            inputs.mutate(rng, content if draw < 0.6 else problem)
    content["problem"] = problem
    result = vt.verify(save(rng, "a.json", content, damage=draw >= 0.9))
    assert not inputs.is_poisoned(content), "a value that no key takes was accepted"
    assert 0 <= result.lower_bound <= result.claimed
    assert result.verified == (result.lower_bound == result.claimed)
    if draw < 0.6:
        assert result.lower_bound <= ceilings[result.constants], "a false claim was verified"


READERS = {
    "formula": read_formula,
    "problem": read_problem,
    "certificate": read_certificate,
    "study": read_study,
    "study-certificate": read_study_certificate,
}


def attempt(reader, number):
    """Whether the case was "accepted", "refused", or refused as "unparsed". A fault is raised."""
    with TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings():
        for kind in RuntimeWarning, UserWarning:
            warnings.simplefilter("error", kind)
        try:
            READERS[reader](Random(f"{reader} {number}"))
        except vt.InputError as error:
            message = str(error)
        else:
            return "accepted"
    assert not re.search(CONTROLS, message), f"the message is not one line: {message[:300]!r}"
    assert len(message) < 1000, f"the message is too long: {message[:300]!r}"
    is_table = "expected a table" in message
    return "unparsed" if any(words in message for words in UNPARSED) and not is_table else "refused"


def processor_seconds():
    """With those of the forks that read formulas."""
    return sum(os.times()[:4])


def give_up(*_):
    raise AssertionError(f"the case took over {PATIENCE} s")


def fuzz(reader, seconds):
    """Print each kind of fault once, and then the counts."""
    counts, seen, slowest = Counter(), set(), (0, 0)
    end = processor_seconds() + seconds
    while (start := processor_seconds()) < end:
        number = counts.total()
        signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
        try:
            counts[attempt(reader, number)] += 1
        except Exception as error:
            counts["faults"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            place = f"{Path(own.filename).name}:{own.lineno}"
            if (kind := (place, repr(error)[:70])) not in seen:
                print(f"FAULT {reader} {number} at {place}: {error!r:.300}", flush=True)
            seen.add(kind)
        slowest = max(slowest, (processor_seconds() - start, number))
    print(
        f"{reader}: {counts.total():,} tried, {counts['accepted']:,} accepted, "
        f"{counts['refused'] + counts['unparsed']:,} refused ({counts['unparsed']:,} for syntax), "
        f"{counts['faults']:,} faults; the slowest is case {slowest[1]}, at {slowest[0]:.2f} s",
        flush=True,
    )
    return counts["faults"]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGVTALRM, give_up)
    budget = float(sys.argv[1]) if sys.argv[1:] else 60
    sys.exit(sum(fuzz(reader, budget) for reader in sys.argv[2:] or READERS) > 0)
