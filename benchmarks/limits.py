"""Each stated limit, from both sides: python -m benchmarks.limits [--long] [WORD ...]

An input at the limit must succeed, and one just past it must get one line and exit code 2. Each
runs in a process of its own, with 8 GB of address space and 600 s of processor time. Where the job
at the limit is long by nature, only the refusal is tried, unless --long is given. The few jobs that
need more time than that must still be at work when it runs out. A WORD picks the limits that have
it in their name.
"""

import argparse
import json
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import zipfile
from collections.abc import Callable
from contextlib import chdir
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import openpyxl

MEMORY, SECONDS = 8 * 10**9, 600
CLI = Path(__file__).resolve().parents[1] / "cli.py"
CLIENT = {"n": 10, "rho": 0.001}
MEAN = "--model gaussian-mean --dim {dim} --sigma {sigma} --box {box} --n {n} --count {count}"
CURVES = "functional-mean --design common --curves rough --curve-radius 1 --smoothness 1"
DESIGN = "design --cost 99 --tau 1 --c-a 1 --c-b 2 --c-0 3 --c-2 4 --exponent 0.5"
AUDIT = "audit --trials 2 --iterations 2 --levels 1 --mechanisms laplace"
HEAD = '{"prior": {"box": 1}, "loss": {"target": [0]}, "clients": ['
TILTED = "'log((1 + theta (x - 50.5)/99)/100)' --set theta=0.5 --time-limit 1"
TRAIN = "train --epsilon 1 --device cpu"


class Limit(NamedTuple):
    """`command` writes the files for a size, and gives the arguments. A refusal matches `says`."""

    name: str
    size: float
    command: Callable[[float], str]
    past: float | None = None
    is_long: bool = False
    outlasts_cap: bool = False
    says: str = "at most|at least|limit|too large|too many|below|1 to"


def write(name, *parts):
    """Piece by piece, since a child's peak memory starts from its parent's."""
    with Path(name).open("w") as stream:
        stream.writelines(chain(*parts))
    return name


def study(options="", **tables):
    tables = {"prior": {"box": 1}, "clients": [CLIENT | {"fisher": 1}]} | tables
    return f"bound {write('study.json', [json.dumps(tables)])} --json {options}"


def one_client(**keys):
    return study(clients=[CLIENT | keys])


def mean(verb="bound", options="--json", **sizes):
    sizes = {"dim": 2, "sigma": 1, "box": 1, "n": 10, "count": 1} | sizes
    return f"{verb} {MEAN.format(**sizes)} --rho 0.01 {options}"


def simulate(options="", **sizes):
    return mean("simulate", f"--protocols clipped-mean --trials 2 --device cpu {options}", **sizes)


def each(count, pattern, joint=","):
    return joint.join(pattern.format(index + 1) for index in range(count))


def filled(name, size, head, piece, tail):
    """A file of exactly `size` bytes, nearly all of them repeats of `piece`."""
    times, rest = divmod(size - len(head + tail), len(piece))
    return write(name, [head], repeat(piece, times), [tail, "\n" * rest])


def tall_toml(size):
    head = "[prior]\nbox = 1\n[[clients]]\nn = 1\nrho = 1\nfactor = ["
    return f"bound {filled('a.toml', size, head, f'{[1 / 3] * 50},', ']')} --json"


def long_json(size):
    client = json.dumps(CLIENT | {"fisher": [1 / 3e9] * 10**5})
    return f"bound {filled('a.json', size, HEAD, client + ',', client + ']}')} --json"


def crowded_json(values):
    client = json.dumps(CLIENT | {"fisher": [1.5] * 10**5})
    ends, piece = (len(re.findall("[,[{]", text)) for text in (HEAD + client + ",[", client + ","))
    times, rest = divmod(values - ends, piece)
    tail = [client, '], "assumptions": ["a"', ', "a"' * rest, "]}"]
    return f"bound {write('a.json', [HEAD], repeat(client + ',', times), tail)} --json"


def tall_factor(numbers):
    np.save("z.npy", np.ones((-(-numbers // 20), 20), np.int8))
    return one_client(factor="z.npy")


def tall_matrix(size):
    row = ",".join([f"{1 / 3:.18e}"] * 50) + "\n"
    return one_client(factor=filled("z.csv", size, "", row, ""))


def dense(dim, clients=1, options="", **tables):
    np.save("f.npy", np.eye(dim) + 0.5)
    members = [{"n": 10 + index, "kappa": 1e-4, "fisher": "f.npy"} for index in range(clients)]
    return study(options, clients=members, **tables)


def diagonals(numbers, dim=10**5):
    np.save("f.npy", np.linspace(1, 2, dim))
    return study(clients=[CLIENT | {"fisher": "f.npy"}] * -(-numbers // dim), loss={"target": [0]})


def many(entries, verb="bound", options="--json"):
    head = 'prior.box = 1\n[model]\nname = "gaussian-mean"\ndim = 2\nsigma = 1\n'
    clients = (f"[[clients]]\nn = {n + 1}\nrho = 1e-9\n" for n in range(entries))
    return f"{verb} {write('a.toml', [head], clients)} {options}"


def on_table(name, covariates="x"):
    model = f"--model linear-regression --data {name} --covariates {covariates} --sigma 1"
    return f"bound {model} --box 1 --rho 0.1 --target intercept --json"


def columns(parameters):
    names, rows = each(parameters - 1, "c{}"), np.random.default_rng(0).random((20, parameters - 1))
    np.savetxt("a.csv", rows, "%.4f", ",", header=names, comments="")
    return on_table("a.csv", names)


def levels(count, rows=0):
    cells = (f"level{row % count}\n" for row in range(rows or 2 * count))
    return on_table(write("a.csv", ["x\n"], cells))


def wide_table(size):
    row = ",".join(["0.123456"] * 20) + "\n"
    return on_table(filled("a.csv", size, f"x,{each(19, 'c{}')}\n", row, ""))


def workbook(cells):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["x", *each(19, "c{}").split(",")])
    for index in range(1, -(-cells // 20)):  # all but the last row have one cell, to save time
        sheet.append([index / 7] * (20 if 20 * (index + 1) >= cells else 1))
    book.save("a.xlsx")
    return on_table("a.xlsx")


def data_set(rows=400, width=2, classes=2, feature=1.0):
    """Written block by block, like the text files."""
    with zipfile.ZipFile("d.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for part, count in ("train", rows), ("test", 20):
            x = np.broadcast_to(np.float32(feature), (count, width))
            for key, values in ("x", x), ("y", np.arange(count) % classes):
                with archive.open(f"{key}_{part}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, values)
    return f"{TRAIN} --data d.npz --rounds 1 --clients 2"


def functions(options):
    return f"bound --radius 1 --sigma 1 --n 100 --rho 0.1 --json --model {options}"


def balance(formula):
    return f"balance {shlex.quote(formula)}"


LONG = {"is_long": True}
LONGER = LONG | {"outlasts_cap": True}
LIMITS = [
    Limit("formula: characters", 2000, lambda n: balance(("p+n/p" + "+p" * 997).ljust(n))),
    Limit("formula: nesting", 40, lambda n: balance("(" * n + "p + n/p" + ")" * n)),
    Limit("formula: exponent", 1000, lambda n: balance(f"p^{n} + n/p")),
    Limit("formula: digits", 1000, lambda n: balance("9" * n + " p + n/p")),
    Limit("file: bytes of TOML", 2**26, tall_toml),
    Limit("file: bytes of JSON", 2**30, long_json, **LONG),
    Limit("file: values in JSON", 5 * 10**7, crowded_json, **LONG),
    Limit("file: bytes of a matrix", 2**27, tall_matrix),
    Limit("file: lines of a matrix", 2 * 10**6,
          lambda n: one_client(factor=write("z.csv", repeat("1,2\n", n)))),
    Limit("problem: dense parameters, one target", 2000, lambda n: dense(n, loss={"target": [0]})),
    Limit("problem: dense parameters, all counted", 2000, dense, **LONG),
    Limit("problem: diagonal parameters", 10**6, lambda n: study(parameters=n)),
    Limit("problem: entries", 10**6, many, **LONGER),
    Limit("problem: numbers of information", 2 * 10**8, diagonals, **LONG),
    Limit("problem: numbers in one factor", 2 * 10**7, tall_factor, **LONG),
    Limit("problem: rows of the loss's factor", 2000,
          lambda n: study(loss={"factor": [[1, 2]] * n}), **LONG),
    Limit("problem: n and count", 10**18, lambda n: one_client(n=n, count=n, fisher=1)),
    Limit("problem: a number", 1e100, lambda x: one_client(fisher=x), 1.01e100),
    Limit("problem: a diagonal entry", 1e-100, lambda x: one_client(fisher=x), 9e-101),
    Limit("problem: widest box and sigma", 1e50, lambda x: mean(box=x, sigma=x), 1.01e50),
    Limit("problem: narrowest box and sigma", 1e-50, lambda x: mean(box=x, sigma=x), 9e-51),
    Limit("problem: letters in a name", 200, lambda n: study(parameters=["a" * n])),
    Limit("problem: letters in a sentence", 2000, lambda n: study(assumptions=["a" * n])),
    Limit("solver: tol", 1e-10, lambda x: mean(options=f"--tol {x}"), 9e-11),
    Limit("solver: clients for scs", 2000, lambda n: dense(2, n, "--solver scs"), **LONG),
    Limit("solver: clarabel with 40 parameters", 30,
          lambda n: dense(40, n, "--solver clarabel"), 40, **LONG),
    Limit("model: categories", 10**6,
          lambda n: f"bound --model frequencies --categories {n} --n 9 --rho 1 --json"),
    Limit("model: smoothness", 50,
          lambda n: functions(f"nonparametric-regression --smoothness {n}")),
    Limit("model: covariates of a function", 100,
          lambda n: functions(f"nonparametric-regression --smoothness 2 --dim {n}")),
    Limit("model: points", 10**9, lambda n: functions(f"{CURVES} --points {n}")),
    Limit("table: bytes", 2**30, wide_table, **LONG),
    Limit("table: cells of a sparse workbook", 10**7, workbook, **LONG),
    Limit("table: a cell", 1e50, lambda x: on_table(write("a.csv", [f"x\n1\n{x}\n"])), 1.01e50),
    Limit("table: parameters, as levels", 2000, levels),
    Limit("table: parameters, as columns", 2000, columns),
    Limit("table: cells", 2 * 10**8, lambda n: levels(200, -(-n // 200))),
    Limit("likelihood: parameters", 20,
          lambda n: f"fisher '-(x - {each(n, 'a_{}', '-')})^2/2 - log(2 pi)/2'", **LONG),
    Limit("likelihood: listed values", 100,
          lambda n: f"fisher {TILTED} --support {{{each(n, '{}')}}}"),
    Limit("rate: resolutions", 6,
          lambda n: balance(each(n, "p_{0} + n/p_{0}", "+")) + each(n, " --over p_{}", "")),
    Limit("rate: groups", 6, lambda n: f"rate gaussian-mean --groups {n}"),
    Limit("rate: groups, independent design", 4,
          lambda n: f"rate functional-mean-independent --groups {n}", says="256"),
    Limit("rate: assumptions", 60, lambda n: balance("p + n/p") + each(n, " --assume n>={}", "")),
    Limit("rate: terms", 200, lambda n: balance("n/p+p+" + each(n - 2, "a{}", "+")), says="200"),
    Limit("closed form: rho", 100, lambda n: f"closed-form trace --set rho={n}"),
    Limit("planning: coefficients", 2000, lambda n: mean(options="--each --json", dim=n), **LONG),
    Limit("planning: points", 10**5, lambda n: mean("sweep", f"--vary rho=0.1:1:{n}"), **LONG),
    Limit("simulation: parameters", 512, lambda n: simulate(dim=n)),
    Limit("simulation: entries", 200,
          lambda n: many(n, "simulate", "--protocols clipped-mean --trials 2 --device cpu")),
    Limit("simulation: numbers in a trial", 2 * 10**7, lambda n: simulate(dim=1, n=n - 1)),
    Limit("simulation: trials", 10**6, lambda n: simulate(f"--trials {n}")),
    Limit("simulation: rounds", 1000, lambda n: simulate(f"--rounds {n}")),
    Limit("simulation: protocols", 100, lambda n: simulate(f"--rounds {each(n, '{}')}"), **LONG),
    Limit("simulation: trials for a work of 2e11", 198_019,
          lambda n: simulate(f"--rounds 1 --trials {n}", dim=1, n=10**6), **LONGER),
    Limit("training: rounds", 10**5, lambda n: f"{TRAIN} --rounds {n}", **LONG),
    Limit("training: local steps", 1000,
          lambda n: f"{TRAIN} --rounds 1 --method fedavg --local-steps {n}"),
    Limit("training: candidates", 4096,
          lambda n: f"compare --epsilon 1 --candidates {n}", **LONGER),
    Limit("training: seeds", 1000, lambda n: f"compare --epsilon 1 --seeds {n}", **LONGER),
    Limit("data set: numbers", 2**28, lambda n: data_set(-(-n // 1024), 1024), **LONG),
    Limit("data set: classes", 10**4, lambda n: data_set(rows=2 * n, classes=n)),
    Limit("data set: a feature", 1e12, lambda x: data_set(feature=x), 1.01e12, says="1e.12"),
    Limit("leakage: dimension", 10**12, lambda n: f"protection --dim {n} --epsilon 1"),
    Limit("leakage: highest level", 10**12, lambda n: f"protection --dim 9 --epsilon {n}"),
    Limit("leakage: lowest level", 1e-12,
          lambda x: f"protection --dim 9 --epsilon {x}", 9e-13, says="1e-12"),
    Limit("leakage: samples", 10**12, lambda n: f"mbp --counts {n},{n}"),
    Limit("leakage: sizes", 100,
          lambda n: f"{DESIGN} --mechanisms laplace --sizes {each(n, '{}0')}"),
    Limit("leakage: levels", 1000,
          lambda n: f"{DESIGN} --mechanisms laplace --sizes 10 --levels {each(n, '{}')}"),
    Limit("leakage: hidden units for 1e6 parameters", 13333, lambda n: f"{AUDIT} --hidden {n}"),
]  # fmt: skip


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS + 5))  # SIGXCPU, then SIGKILL
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def attempt(limit, size):
    """The exit code, what went to stderr, and the processor time and peak memory as text."""
    with TemporaryDirectory() as folder, chdir(folder), Path("stderr").open("w") as errors:
        words = [sys.executable, CLI, *shlex.split(limit.command(size))]
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=cap)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        cost = f"{usage.ru_utime + usage.ru_stime:6.1f} s {usage.ru_maxrss / 1000:5.0f} MB"
        return child.returncode, Path("stderr").read_text().strip(), cost


def row(limit, tries_long):
    """One line of the table, and the faults."""
    faults, at = [], f"{'long; not run':>17}"
    if tries_long or not limit.is_long:
        code, message, at = attempt(limit, limit.size)
        if code and not (limit.outlasts_cap and code == -signal.SIGXCPU):
            faults.append(f"at the limit, exit code {code}: {message[-300:]}")
    code, message, past = attempt(limit, limit.past or limit.size + 1)
    if code != 2 or "\n" in message or not re.search(limit.says, message):
        faults.append(f"past the limit, exit code {code}: {message[-300:]}")
    return f"{limit.name:40} {limit.size:8.4g} {at} {past}", faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--long", action="store_true")
    options = parser.parse_args()
    print(f"{'':40} {'limit':>8} {'at the limit':>17} {'refusal past it':>17}")
    is_faulty = False
    for limit in LIMITS:
        if any(word in limit.name for word in options.words or [""]):
            line, faults = row(limit, options.long)
            print(line, *faults, sep="\n  FAULT ", flush=True)
            is_faulty |= bool(faults)
    return int(is_faulty)


if __name__ == "__main__":
    sys.exit(main())
