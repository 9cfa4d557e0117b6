"""What is said about the project in more than one place agrees."""

import re
import tomllib
from pathlib import Path

import vantrees

ROOT = Path(__file__).parents[1]


def test_the_citation_and_the_command_give_the_version(run):
    cited = re.search(r"^version: (.*)", (ROOT / "CITATION.cff").read_text("utf-8"), re.M)[1]
    assert cited == run("--version").stdout.split()[-1] == vantrees.__version__


def test_the_architecture_page_lists_the_folders_in_the_order_that_is_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert ["version", *re.findall(r"^\| `(\w+)/` \|", page, re.M), "__main__"] == layers[::-1]


def test_the_readme_leads_to_every_page():
    assert "(docs/index.md" in (ROOT / "README.md").read_text("utf-8")
    linked = re.findall(r"\]\(([\w/-]+\.md)", (ROOT / "docs" / "index.md").read_text("utf-8"))
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")}
    assert {"index.md", *linked} == pages
