"""The commands, flags, JSON keys and CSV columns are listed, so that none changes unawares.

`python -m tests.test_command_surface` prints the live listing.
"""

import json
import shlex
import tempfile
from contextlib import chdir
from pathlib import Path

import click
import pandas as pd
from click.testing import CliRunner

from tests import public
from vantrees.commands import main
from vantrees.leakage.mechanisms import MECHANISMS
from vantrees.models import MODELS
from vantrees.protocols import PROTOCOLS
from vantrees.protocols.server_rules import RULES
from vantrees.symbolic.closed_forms import FORMS
from vantrees.symbolic.rates.catalogue import CATALOGUE
from vantrees.training.settings import DIALS

FROZEN = Path(__file__).parents[1] / "frozen" / "commands.txt"
FILES = FROZEN.parent / "format-1" / "problems"
TABLE, REGRESSION = "site-table.toml", "linear-regression.toml"
EXAMPLES = Path(__file__).parents[2] / "examples"
LARGE = shlex.quote(str(EXAMPLES / "sites.toml"))
TRIAL, NORTH = (shlex.quote(str(EXAMPLES / name)) for name in ("trial.toml", "trial/north.csv"))
DROPPING = "run collect run --without east --without south"
COUNTS = "--model frequencies --categories 3 --n 30 --count 3 --rho 0.1"
PAPER = "--constants published"
ATTACK = "--tau 1 --c-a 1 --c-b 2 --c-0 30 --c-2 40 --exponent 0.5"
TRAINING = "--epsilon 5 --rounds 2 --clients 3 --records 200 --device cpu"
INVERSION = "--mechanisms privunit2 --levels 1e4 --iterations 4 --trials 2 --hidden 0 --device cpu"
# Between them, these print every key.
RUNS = [
    "init",
    f"bound {TABLE} --each --comparisons --certificate proof.json",
    "bound nonparametric-regression.toml",
    "bound unidentified.json",
    "bound coarse-grid.json",
    f"bound information-factor.json {PAPER} --certificate papers.json",
    "verify papers.json",
    "bound guarantees.toml --certificate stated.json",
    "verify stated.json",
    f"bound {LARGE} --each --certificate large.json",
    "verify proof.json",
    f"verify large.json {LARGE}",
    f"plan {TABLE} --rmse 1 {PAPER}",
    f"plan {LARGE} --rmse 1",
    f"plan {REGRESSION} --rmse 0.3 --vary rho",
    f"plan {REGRESSION} --rmse 0.3 --vary n --at north",
    f"plan {REGRESSION} --rmse 0.4 --vary count --at north",
    f"sites {TABLE} {PAPER}",
    f"sites {LARGE} --csv out.csv",
    f"sweep {LARGE} --vary n=1x",
    f"sweep {TABLE} --vary rho=0.001,0.01 --vary n=1x,2x --csv out.csv {PAPER}",
    f"sweep {COUNTS} --vary rho=1x,2x --simulate --trials 20 --csv out.csv",
    f"bound {TRIAL}",
    f"plan {TRIAL} --power 0.8 --vary n",
    f"simulate {TRIAL} --trials 10",
    f"sweep {TRIAL} --vary n=1x --simulate --trials 10 --csv out.csv",
    "report gaussian-mean.toml --out page.html",
    f"run start {TRIAL} --dir run --rho 9",
    *[f"run answer run --site north --data {NORTH} --ledger ledger.json --rho 9", DROPPING] * 2,
    "rate nonparametric-regression --steps",
    "rate gaussian-mean --mse t",
    "rate density --unlike --privacy approximate",
    "rate --table",
    "balance 'p^2 + n/p' --steps",
    "closed-form balanced-coverage",
    "closed-form trace --set 'I_op=1, I_tr=2, J_tr=3, d=2, m=2, n=10, rho=0.01'",
    "fisher '-(x - theta)^2/2 - log(2 pi)/2'",
    "fisher 'log(theta) - theta x' --support positive --set theta=2",
    f"simulate {REGRESSION} --trials 10 --rounds 2 {PAPER}",
    f"simulate {COUNTS} --save scenario.json",
    "simulate scenario.json --trials 10",
    f"train --method sofim --seed 1 {TRAINING}",
    f"compare --methods ema,sofim --candidates 2 --seeds 2 {TRAINING}",
    "protection --dim 10 --epsilon 1",
    f"protection --dim 10 --rho 0.1 {PAPER}",
    "protection --dim 10 --distortion 30 --privacy mbp-uniform",
    "mbp --mbp 1",
    "mbp --channel channel.csv --prior-probabilities 0.8,0.2",
    "mbp --counts 520,310,170 --dim 100",
    f"attack {ATTACK} --distance 0.02",
    f"attack {ATTACK} --dim 1000 --epsilon 8 --records 100",
    f"audit {INVERSION}",
    f"design --cost 99 {ATTACK} --sizes 1e4",
    f"design --cost 2 {INVERSION}",
]
# Tables whose keys are the user's names, and values that are one of a few words.
BY_NAME = {"at", "each", "entries", "missing", "reference_levels", "constant", "targets"}
BY_NAME |= {"estimate", "standard_error", "interval", "scale", "floor", "ratio", "ratio_interval"}
WORDS = {"checked", "constants", "limit", "method", "protects", "scope", "solver", "strength"}
TYPES = {bool: "true or false", int: "a number", float: "a number", str: "text"}
TYPES |= {list: "a list", dict: "a table"}
# The names that a flag takes where its help shows no choices.
NAMES = {
    "--model": MODELS,
    "rate": CATALOGUE,
    "closed-form": FORMS,
    "--protocols": dict(PROTOCOLS),
    "train --method": DIALS,
    "simulate --methods": RULES,
    "--mechanisms": MECHANISMS,
}


def flags(name, command):
    yield f"{name}: requires ({', '.join(p.opts[0] for p in command.params if p.required)})"
    for place, each in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"{name}: argument {place} is {each.name.upper()}"
    for each in command.params:
        flag = each.opts[0]
        yield from (f"{name} {flag}: choice {word}" for word in getattr(each.type, "choices", ()))
        if isinstance(each, click.Option):
            kind = "a switch" if each.is_flag else each.metavar or "a choice"
            yield from (f"{name} {form}: takes {kind}" for form in each.opts + each.secondary_opts)
            if isinstance(each.default, str):
                yield f"{name} {flag}: default {each.default}"


def keys(content, path=""):
    """The path to each value with its type, or with the word that it is."""
    name = path.rpartition(".")[2]
    if isinstance(content, dict):
        for key, value in content.items():
            yield from keys(value, f"{path}.{'*' if name in BY_NAME else key}")
    elif isinstance(content, list):
        for value in content:
            yield from keys(value, f"{path}[]")
    if path:
        yield path
    if name in WORDS and isinstance(content, str):
        yield f"{path} may be {content!r}"
    elif path and content is not None:
        yield f"{path} is {TYPES[float if content == 'inf' else type(content)]}"


def printed(line):
    words = [str(FILES / word) if (FILES / word).is_file() else word for word in shlex.split(line)]
    result = CliRunner().invoke(main, [*words, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, (line, result.output)
    yield from (f"{words[0]} --json: {path}" for path in keys(json.loads(result.stdout)))
    if "--csv" in words:
        yield from (f"{words[0]} --csv: column {name}" for name in pd.read_csv("out.csv"))


def facts():
    commands = {"vantrees": main, **public.commands()}
    found = {fact for pair in commands.items() for fact in flags(*pair)}
    found |= {f"{where}: takes {name}" for where, names in NAMES.items() for name in names}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("channel.csv").write_text("0.7,0.3\n0.4,0.6\n")
        return found.union(*map(printed, RUNS))


def test_every_command_is_run():
    assert {line.split()[0] for line in RUNS} == set(main.commands)


def test_the_surface_is_the_frozen_one():
    frozen, live = set(FROZEN.read_text("utf-8").splitlines()), facts()
    assert not frozen - live, "Users' scripts rely on these. Restore them."
    assert not live - frozen, f"If these are to be kept for ever, add them to {FROZEN.name}."


if __name__ == "__main__":
    print("\n".join(sorted(facts())))
