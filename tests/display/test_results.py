"""Every result prints, displays and plots in the same way."""

import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import matplotlib
import pytest
from matplotlib.figure import Figure

import vantrees as vt

STUDY = vt.Problem([vt.Client(n=50, fisher=[1, 2], privacy=vt.ZCDP(0.01), name="a_b")], vt.Box(1))
CONSTANTS = vt.AttackConstants(c_a=1, c_b=2, c_0=3, c_2=4, exponent=0.5)
FEW = {"mechanisms": ["laplace"], "levels": [10]}
PLOTTED = {
    "lower_bound": lambda: vt.lower_bound(STUDY),
    "sweep": lambda: vt.sweep(STUDY, {"rho": [0.01, 0.1]}),
    "rate": lambda: vt.rate("gaussian-mean"),
    "protection": lambda: vt.protection(3, 1),
    "design": lambda: vt.design(9, tau=1, constants=CONSTANTS, sizes=[10], **FEW),
    "audit": lambda: vt.audit(0, trials=2, iterations=3, **FEW),
    "train": lambda: vt.train(epsilon=10, rounds=2),
    "compare": lambda: vt.compare(methods=["gd"], epsilon=10, rounds=2, candidates=2, seeds=2),
}
RESULTS = PLOTTED | {
    "lower_bound_each": lambda: vt.lower_bound_each(STUDY),
    "plan": lambda: vt.plan(STUDY, 0.1),
    "sites": lambda: vt.sites(STUDY),
    "balance": lambda: vt.balance("p^2 + 1000 n/p"),
    "fisher": lambda: vt.fisher("-(x - theta)^2/2 - log(2 pi)/2"),
    "attack": lambda: vt.attack(0.1, 0.02, CONSTANTS),
    "privacy_levels": lambda: vt.privacy_levels(mbp=1),
    "estimate_level": lambda: vt.estimate_level([500, 300]),
}


@cache
def result(name):
    return RESULTS[name]()


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_prints_its_report_and_renders(name):
    found = result(name)
    assert str(found) != repr(found)
    typeset = getattr(found, "_repr_html_", None) or found._repr_latex_
    assert typeset().startswith(("<div", "$"))
    assert isinstance(found.latex(), str)


@pytest.mark.parametrize("name", ["lower_bound", "plan", "sites", "sweep", "rate", "balance"])
def test_assumptions_and_notes_are_text(name):
    found = result(name)
    assert {type(line) for line in (*found.assumptions, *found.notes)} == {str}


@pytest.mark.parametrize("name", PLOTTED)
def test_a_plot_needs_no_path_and_returns_its_figure(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figure = result(name).plot()
    assert isinstance(figure, Figure)
    assert figure.axes
    assert not list(tmp_path.iterdir())


def test_a_saved_plot_is_returned_too(tmp_path):
    figure = result("sweep").plot(tmp_path / "floor.svg")
    assert "<svg" in (tmp_path / "floor.svg").read_text("utf-8")
    assert pickle.loads(pickle.dumps(figure))._repr_png_().startswith(b"\x89PNG")


def test_a_figure_shows_alike_whatever_the_users_style():
    plain = result("sweep").plot()._repr_png_()
    with matplotlib.rc_context({"text.usetex": True, "savefig.dpi": 10, "font.size": 30}):
        assert result("sweep").plot()._repr_png_() == plain


def test_a_figure_shows_without_pyplot_which_would_show_it_again():
    code = (
        "import sys, vantrees as vt; assert vt.protection(3, 1).plot()._repr_png_(); "
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_clients_error_names_it_once():
    with pytest.raises(vt.InputError, match=r"^client 'a_b': n must"):
        replace(STUDY.clients[0], n=0)
    with pytest.raises(vt.InputError, match=r"^n must"):
        vt.Client(n=0, fisher=1, privacy=vt.Public())
    member = {"name": "north", "n": 0, "fisher": 1, "rho": 1}
    with pytest.raises(vt.InputError, match=r"^client 1 \('north'\): n must"):
        vt.load({"prior": {"box": 1}, "clients": [member]})
    with pytest.raises(vt.InputError, match=r"^at theta.*: client 'a_b': n must"):
        vt.over_prior(lambda theta: [replace(STUDY.clients[0], n=0)], vt.Box(1))


def test_a_quoted_name_opens_and_closes_in_latex():
    member = replace(STUDY.clients[0], name='St "Mary" ("east") 5" wing')
    text = vt.lower_bound(replace(STUDY, clients=[member])).latex()
    assert "St ``Mary'' (``east'') 5'' wing" in text


@pytest.mark.parametrize("distance", [0.02, 0.07, 5])
def test_the_attacks_formulas_and_reasons_fit_a_latex_line(typeset, distance):
    assert "Overfull" not in typeset(vt.attack(0.1, distance, CONSTANTS, records=100).latex())


def test_a_sweep_is_as_strong_as_its_points():
    doubted = replace(STUDY, caveats=["the information is a guess."])
    assert result("sweep").strength == "certified"
    assert vt.sweep(doubted, {"rho": [0.1]}).strength == "numerical"
