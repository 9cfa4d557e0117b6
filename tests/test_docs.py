"""The examples in the manual run as written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, run, write, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, variables)
        elif language == "toml":
            assert run("bound", write(code)).exit_code == 0
        else:
            for words in re.findall(r"(?:^|bin/)vantrees (.*)", code.replace("\\\n", ""), re.M):
                result = run(*shlex.split(words, comments=True))
                assert result.exit_code == 0, result.output


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = re.findall(r"^python3 .*pytest.*", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert f"{command} || exit 1" in (ROOT / ".ci" / "run").read_text().splitlines()
