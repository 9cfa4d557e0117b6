"""The page, read as a browser would parse it."""

import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vantrees as vt
from vantrees.display.figures import Axis, Curve, Figure, Panel
from vantrees.display.page import Page, Plate, as_page

TRIAL = """
[model]
name = "logistic-regression"
[population]
arm = { share = 0.5, randomised = true }
[assume]
baseline = 0.3
ratios = { arm = 0.2 }
[privacy]
rho = 0.5
[[clients]]
name = "north"
n = 70
[[clients]]
name = "south"
n = 50
"""
HTML = "html head meta title style body header main section h1 h2 h3 p dl dt dd ul ol li div pre"
TAGS = {*HTML.split(), "table", "thead", "tr", "th", "td", "blockquote", "figure", "figcaption"}
TAGS |= {"svg", "defs", "g", "path", "use", "text", "tspan", "clippath", "rect"}
MARKUP = "</svg><script>alert(1)</script><img src=x> {{ 7 * 7 }} &amp; $x$"


class Read(HTMLParser):
    """The `text` of a page, also by the tag that it follows, and its `tags` and `attributes`."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.attributes, self.parts = source, [""], [], []
        self.feed(source)
        self.text = " ".join(text for tag, text in self.parts if tag != "style")

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if text.strip():
            self.parts.append((self.tags[-1], text))

    def within(self, wanted):
        return [text for tag, text in self.parts if tag == wanted]

    def check_inert(self):
        assert set(self.tags[1:]) <= TAGS
        ids = [value for key, value in self.attributes if key == "id"]
        links = {value for key, value in self.attributes if key.endswith(("href", "src"))}
        links |= set(re.findall(r"url\((.*?)\)", self.source))
        assert len(ids) == len(set(ids))
        assert links <= {f"#{name}" for name in ids}
        assert not re.search("://|@import", self.source)


@pytest.fixture
def page(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)

    def written(*words):
        result = run("report", *words, "--out", "study.html")
        assert result.exit_code == 0, result.output
        (read := Read(Path("study.html").read_text("utf-8"))).check_inert()
        return read

    return written


def test_a_trial_has_every_part_and_the_numbers_of_its_plan(page, write):
    read, plan = page(path := write(TRIAL)), vt.plan(vt.load(path), power=0.8, vary="n")
    assert len(read.within("h2")) == 11
    assert read.tags.count("svg") == 2
    shown = float(re.search(r"standard error below ([\d.]+) \(certified\)", read.text)[1])
    assert plan.bound.rmse - 0.001 < shown <= plan.bound.rmse
    last = [client.n for client in plan.last_ruled_out.study.clients]
    enough = [client.n for client in plan.sufficient.study.clients]
    assert f"ruled out with up to {sum(last)} records" in read.text
    assert f"With {sum(enough)} records, a private protocol had a power of " in read.text
    assert f"north 70 {enough[0]} " in read.text
    for label in "not peer reviewed", "normal approximation", "measured in":
        assert label in re.search("<blockquote>.*", read.source)[0]


@pytest.mark.parametrize(
    "study",
    [
        "FILE --override south:rho=0.25 --epsilon 1 --constants published",
        "--model gaussian-mean --dim 1 --sigma 1 --n 40 --count 3 --rho 0.1 --box 5 --rmse 0.05",
    ],
)
def test_the_commands_on_the_page_prove_its_floor(study, page, write, run):
    path = write(TRIAL, "my trial.toml")
    read = page(*(path if word == "FILE" else word for word in study.split()), "--no-simulate")
    lines = "\n".join(read.within("pre")).splitlines()
    results = [run(*shlex.split(line)[1:]) for line in lines]
    assert [result.exit_code for result in results] == [0] * 4
    assert re.search(r"squared error, which is ([\d.]+)\.", read.text)[1] in results[1].stdout
    assert str(Path.cwd()) not in read.source


def test_the_python_on_the_page_proves_its_floor(tmp_path, write, capsys):
    study = vt.load(write(TRIAL))
    dossier = vt.report(study, tmp_path / "study.html", simulate=False)
    read = Read(dossier.path.read_text("utf-8"))
    exec("\n".join(read.within("pre")), {"vantrees": vt, "study": study})
    assert re.search(r"which is ([\d.]+)\.", read.text)[1] in capsys.readouterr().out
    assert "No protocol was simulated" in read.text


def test_users_text_stays_text(page, write):
    text = f"assumptions = ['{MARKUP} a']" + TRIAL.replace('"north"', f"'{MARKUP} b'")
    read = page(write(text + "rho = 1"), "--title", MARKUP, "--no-simulate")
    assert read.within("title") == read.within("h1") == [MARKUP]
    assert f"{MARKUP} a" in read.within("li")
    assert f"{MARKUP} b" in read.within("td")


def test_so_does_text_in_a_figure():
    figure = Figure([[Panel([Curve([0, 1], [0, 1])], Axis(MARKUP))]], legends=())
    read = Read(as_page(Page("", "", {}, {"A": [Plate({f'">{MARKUP}': figure}, MARKUP)]})))
    read.check_inert()
    assert MARKUP in read.within("text")


@pytest.mark.parametrize(
    ("flags", "said", "unsaid"),
    [
        ("--trust curator", "hides nothing from the curator", "even if they work together"),
        ("--trust secure-aggregation", "only if every site adds its part", "Worth"),
        ("--public", "states no guarantee of privacy", "A coin"),
        ("--kappa 0.1", "states no guarantee of privacy", "will satisfy"),
        ("--override south:public", "Nothing is promised at south", "states no guarantee"),
        ("--epsilon 1", "73.2% 2.72-fold, always", "19 runs"),
        ("--adjacency add-remove", "whether a given person is in", "two possible records"),
        ("--unit client", "belongs to a given site", "a given person"),
        ("--target arm,intercept", "At best, for each target alone", "a power of"),
        ("--n 5000", "but not with the planned 10,000", "and so with"),
    ],
)
def test_the_words_follow_the_study(flags, said, unsaid, page, write):
    read = page(write(TRIAL), *flags.split(), "--no-simulate")
    assert said in read.text
    assert unsaid not in read.text


def test_a_prior_says_what_its_protocol_protects(page):
    flags = "--model gaussian-mean --dim 1 --sigma 1 --n 40 --count 3 --rho 0.1 --box 5 --rmse 0.3"
    assert "and not its worst case" in page(*flags.split()).within("dd")[2]


def test_an_unproved_step_is_not_called_certified(page, write):
    read = page(write("caveats = ['my own step.']" + TRIAL), "--no-simulate")
    assert "Not proved: my own step." in read.text
    assert "(numerical)" in read.text
    assert "certified" not in read.text


def test_an_infinite_floor(page, write):
    text = "prior.information = 0\n[[clients]]\nn = 9\nrho = 1\nfisher = [1, 0]"
    read = page(write(text), "--rmse", 1)
    assert "no protocol has a finite error" in read.text
    assert "svg" not in read.tags


def test_nothing_of_a_small_site_or_a_lone_row_is_shown(tmp_path):
    table = pd.DataFrame({"site": ["large"] * 60 + ["tiny"] * 3})
    table["x"] = np.random.default_rng(0).normal(size=63)
    table["grade"] = ["solitary"] + ["a", "b"] * 31
    model = {"name": "linear-regression", "data": table, "site": "site", "sigma": 1}
    tables = {"assume": {"coefficients": {"x": 1}}, "privacy": {"rho": 1}}
    study = vt.load({"model": model | {"covariates": ["x", "grade"]}} | tables)
    dossier = vt.report(study, path := tmp_path / "study.html", simulate=False)
    read = Read(path.read_text("utf-8"))
    assert "grade[b]" in read.text
    assert "solitary" in dossier.notes[0]
    assert "solitary" not in read.source
    assert "tiny 3 withheld What a trusted server" in read.text
    assert "60 records outside the small sites" in read.text
    assert "computed from a table with no noise" in read.text


def test_json_and_refusals(run_json, refusal, write, tmp_path, heart):
    path, out = write(TRIAL), write("old", "study.html")
    assert "end its name with .html" in refusal("report", path, "--out", tmp_path / "study.pdf")
    assert "folder does not exist" in refusal("report", path, "--out", tmp_path / "no" / "a.html")
    assert "give one of" in refusal("report", path, "--out", out, "--rmse", 1, "--power", 0.8)
    assert "needs [assume]" in refusal("report", heart, "--out", out, "--power", 0.8)
    assert "--rmse" in refusal("report", path, "--out", out, "--rmse", 0)
    assert out.read_text() == "old"
    assert run_json("report", path, "--out", out, "--no-simulate")["path"] == str(out)
    assert sorted(tmp_path.iterdir()) == [out, path]
