import json
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from vantrees.commands import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def heart():
    return Path(__file__).parents[1] / "examples" / "heart.toml"


@pytest.fixture
def run():
    """Run the command line. An unexpected exception fails the test."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def run_json(run):
    def strict(*words):
        result = run(*words, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout, parse_constant=pytest.fail)

    return strict


@pytest.fixture
def refusal(run):
    """The message of a command that must refuse its input."""

    def message(*words):
        result = run(*words)
        assert (result.exit_code, result.stdout) == (2, "")
        assert len(result.stderr.splitlines()) == 1
        return result.stderr

    return message


@pytest.fixture
def unforked(monkeypatch):
    """Do SymPy's work in this process, since a fork of one this large costs more than most tests.

    The result still passes through a pickle. Only the search for a closed form, which counts on
    its time limit, forks. The tests of formulas, commands and the manual fork as a user does.
    """
    import sympy

    from vantrees.symbolic.formula import timing
    from vantrees.symbolic.likelihoods import derivation

    fork = timing._in_a_fork

    def here(attempt, seconds):
        message = pickle.dumps(attempt())
        with sympy.evaluate(False):
            return pickle.loads(message)

    def limited(*work, **limit):
        with monkeypatch.context() as inner:
            inner.setattr(timing, "_in_a_fork", fork)
            return timing.limited(*work, **limit)

    monkeypatch.setattr(timing, "_in_a_fork", here)
    monkeypatch.setattr(derivation, "limited", limited)


@pytest.fixture
def typeset(tmp_path):
    """Compile a fragment with no package, and return the log. `.ci/run` installs pdflatex."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")

    def log(fragment):
        page = rf"\documentclass{{article}}\begin{{document}}{fragment}" + "\n\\end{document}"
        (tmp_path / "page.tex").write_text(page, "utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="latin-1")
        assert done.returncode == 0, done.stdout
        return done.stdout

    return log


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="study.toml"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return to_file
