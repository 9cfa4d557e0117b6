"""One flag has one meaning and one form in every command, and refusals speak of flags."""

from collections import defaultdict
from typing import get_args

import click
import pytest

from tests import public
from vantrees import solvers
from vantrees.commands import options, study_flags
from vantrees.commands.kinds import WHOLE, Choice, Kind
from vantrees.models import MODELS, functional_mean
from vantrees.planning.dials import QUANTITIES
from vantrees.privacy.guarantees import Adjacency, Unit
from vantrees.protocols.server_rules import RULES

USES = defaultdict(dict)
for name, command in public.commands().items():
    for option in command.params:
        if isinstance(option, click.Option):
            USES[option.opts[0]][name] = option

# One meaning, in a form that depends on the command.
SEVERAL_FORMS = {
    "--bits": "all that a client may send: rate takes a formula",
    "--data": "the records: a site table for a study, and a data set to train on",
    "--hidden": "design tries several networks, and audit one",
    "--privacy": "the kind of guarantee: each command has results for its own kinds",
    "--rounds": "simulate tries several numbers, and training takes one",
    "--vary": "the quantity to vary: sweep adds its values, and rate takes any symbol",
}
MEAN = "--model gaussian-mean --dim 2 --sigma 1 --box 1 --n 5 --rho 1"
TABLE = "--model linear-regression --data sites.csv --covariates age --sigma 1 --box 1 --rho 1"


def form(option):
    choices = tuple(getattr(option.type, "choices", ()))
    return option.metavar, option.callback, option.multiple, option.is_flag, choices


def test_a_flag_has_one_form():
    mixed = {flag for flag, uses in USES.items() if len(set(map(form, uses.values()))) > 1}
    assert mixed == set(SEVERAL_FORMS)


def test_every_option_has_one_name_a_known_form_and_a_sentence():
    for flag, uses in USES.items():
        for option in uses.values():
            assert option.opts == [flag]
            # click's own INTEGER refuses 1e4, and its own Choice has another voice.
            is_ours = isinstance(option.callback, Kind) or isinstance(option.type, Choice)
            assert option.is_flag or is_ours, flag
            assert option.help.split("  [default")[0].endswith("."), flag
            assert not option.help.startswith(("Or ", "It ", "Its ", "That ")), flag
            assert option.show_default, flag
    assert all("--json" in [p.opts[0] for p in c.params] for c in public.commands().values())


def test_the_choices_are_the_librarys():
    def choices(flag):
        return set(USES[flag]["bound"].type.choices)

    assert choices("--solver") == set(get_args(solvers.Method))
    assert choices("--adjacency") == set(get_args(Adjacency))
    assert choices("--unit") == set(get_args(Unit))
    assert choices("--design") == set(functional_mean.DESIGNS)
    assert choices("--curves") == set(functional_mean.CURVES)
    assert all(name in study_flags.FLAGS["model"].text for name in MODELS)
    assert set(options.SERVER_RULES.split(", ")) == set(RULES)
    assert options.QUANTITIES == QUANTITIES


def test_whole_numbers_take_any_form_and_lose_no_digit():
    texts = "1e4", "10_000", "10000.0", "9007199254740993"
    assert list(map(WHOLE.read, texts)) == [10**4, 10**4, 10**4, 2**53 + 1]


def test_choices_match_as_in_a_file(run_json):
    loud, plain, other = (
        run_json("bound", *MEAN.split(), "--rho", 0.01, "--adjacency", word)["lower_bound"]
        for word in ("ADD_Remove", "add-remove", "Replace")
    )
    assert loud == plain != other


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --epsilon one", "--epsilon: 'one' is not a number"),
        ("train --epsilon 1 --rounds 2.5", "--rounds: '2.5' is not a whole number"),
        ("train --epsilon 1 --seed 1e999999999", "--seed: '1e999999999' is not a whole number"),
        ("train --epsilon 1 --seed nan", "--seed: 'nan' is not a whole number"),
        ("protection --dim 0 --epsilon 1", "--dim must be at least"),
        ("protection --dim 3 --epsilon 1 --plot a.gif", "--plot: cannot draw a.gif"),
        ("protection --dim 3 --output spere", "--output cannot be 'spere'. Did you mean 'sphere'?"),
        ("fisher x --json --latex", "--json and --latex are two forms"),
        ("fisher x --latex --json", "--json and --latex are two forms"),
        # Read as 0, this budget would give a bound above the truth.
        (f"bound {MEAN} --rho 1e-400", "--rho: 1e-400 is too small"),
        (f"bound {TABLE} --override north:rho=1e-400", "--override: 1e-400 is too small"),
    ],
)
def test_a_bad_value_gets_one_line_that_names_it(refusal, words, message):
    assert refusal(*words.split()).startswith(f"Error: {message}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (MEAN.replace("--sigma 1", ""), "--sigma is missing. Add it."),
        (MEAN.replace("--n 5", ""), "--n is missing."),
        (MEAN.replace("--box 1", ""), "for example --box 10, or --information 0 "),
        (MEAN.replace("--rho 1", ""), "Give --rho, --epsilon, --mu or --kappa; or --public."),
        (f"{MEAN} --epsilon 1", "--rho and --epsilon are separate guarantees"),
        (f"{MEAN} --delta 0.1", "--delta needs --epsilon."),
        (f"{MEAN} --ball 1", "--box and --ball are alternatives"),
        (f"{MEAN} --curve-radius 1", "--curve-radius does not go with this --model"),
        (f"{MEAN} --model gausian-mean", "--model cannot be 'gausian-mean'. Did you mean"),
        ("--model frequencies --categories 3 --n 1 --rho 1 --box 1", "--box does not apply"),
        ("--model likelihood --n 1 --rho 1 --box 1", "--log-density is missing"),
        (f"{TABLE} --intercept site", "--intercept site needs --site"),
        (TABLE.replace("age", "bmi"), "Set --missing"),
        (TABLE.replace("--data sites.csv", ""), "Give the table as --data."),
    ],
)
def test_advice_on_flags_is_worded_for_flags(refusal, heart, monkeypatch, words, message):
    monkeypatch.chdir(heart.parent)
    said = refusal("bound", *words.split())
    assert message in said
    assert not {"[", "="} & set(said)


def test_advice_on_a_file_is_worded_for_a_file(refusal, write):
    assert "[prior] is missing" in refusal("bound", write("[[clients]]\nn=1\nrho=1\nfisher=[1]"))


@pytest.mark.parametrize(
    ("words", "step", "advice"),
    [
        (f"bound {MEAN}", "vantrees.models.loading.read", "identical clients"),
        ("train --epsilon 1", "vantrees.load_dataset", "--records"),
        ("verify proof.json", "vantrees.base.storage.read_document", "something smaller"),
    ],
)
def test_advice_on_memory_fits_the_command(refusal, monkeypatch, words, step, advice):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr(step, exhausted)
    assert advice in refusal(*words.split())
