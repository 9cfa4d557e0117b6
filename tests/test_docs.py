"""The manual's examples run as written and print what it shows, and its links and flags exist."""

import json
import re
import shlex
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from tests import public
from vantrees.base import limits
from vantrees.commands import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))

# A block that runs, and any ```text block straight after it. ```py and ```console do not run.
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```\n(?:\n*```text\n(.*?)^```)?", re.M | re.S)
FENCED = re.compile(r"^```.*?^```", re.M | re.S)
DECIMAL = re.compile(r"(\d+\.\d+(?:e-?\d+)?)")
UNSTEADY = re.compile(r"relative gap [^)]+|\b[\d.]+ m?s\b")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z\d-]*")
OTHER_PROGRAM = re.compile(r"\b(?:pip|pipx|uv|git|dask|pytest|ruff|mypy|benchmarks\.\w+) [^`&\n]*")


def text_of(page):
    text = page.read_text("utf-8")
    if page.suffix != ".ipynb":
        return text
    cells = json.loads(text)["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def each(pages):
    return pytest.mark.parametrize(
        "page", pages, ids=lambda page: page.relative_to(ROOT).as_posix()
    )


def agree(shown, printed):
    """Another CPU changes gaps and timings, and may tip a last digit.

    It changes seeded PyTorch runs by more, so a page must not show their numbers.
    """
    ours, theirs = (DECIMAL.split(" ".join(UNSTEADY.sub("", s).split())) for s in (shown, printed))
    return ours[::2] == theirs[::2] and all(
        abs(a - b) <= Decimal(10) ** min(a.as_tuple().exponent, b.as_tuple().exponent)
        for a, b in zip(map(Decimal, ours[1::2]), map(Decimal, theirs[1::2]), strict=True)
    )


def first_missing(shown, output):
    """The `shown` lines must be in the `output`, in order. A line of dots stands for others."""
    printed = iter(output.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "...") and not any(agree(line, each) for each in printed):
            return line
    return None


def output_of(script, run):
    """Run the vantrees commands in a shell `script`, and skip the rest."""
    output = ""
    for line in re.findall(r"(?:^|bin/)vantrees (.*)", script.replace("\\\n", ""), re.M):
        words, file = shlex.split(line, comments=True), None
        if ">" in words:
            *words, _, file = words
        result = run(*words)
        assert result.exit_code == 0, result.output
        if file:
            Path(file).write_text(result.stdout, "utf-8")
        else:
            output += result.output
    return output


@each([page for page in PAGES if BLOCK.search(text_of(page))])
def test_examples_run_and_print_what_is_shown(page, run, write, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, code, shown in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(code, variables)
            output = capsys.readouterr().out
        elif language == "toml":
            output = output_of(f"vantrees bound {write(code).name}", run)
        else:
            output = output_of(code, run)
        assert first_missing(shown, output) is None, output


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("floor 30.3865 (relative gap 1e-7)\n...\nnorth 305", None),
        ("floor 30.3866 (relative gap 9.2e-8)", "floor 30.3866 (relative gap 9.2e-8)"),
        ("north 306", "north 306"),
        ("north 305\neast 118", "east 118"),
    ],
)
def test_only_what_another_cpu_changes_is_forgiven(shown, missing):
    output = "floor 30.3864 (relative gap 9.2e-8)\n  east   118\n  north  305"
    assert first_missing(shown, output) == missing


def anchors(page):
    """The headings, as GitHub names them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES + NOTEBOOKS)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def flags(*commands):
    options = [option for command in commands for option in command.params]
    return {"--help", *(flag for each in options for flag in each.opts + each.secondary_opts)}


@each(PAGES)
def test_flags_exist(page):
    text = OTHER_PROGRAM.sub("", text_of(page).replace("\\\n", ""))
    assert not set(FLAG.findall(text)) - flags(main, *public.commands().values())
    for name, words in re.findall(r"(?:vantrees |`)([a-z-]+) ([^`&\n]*)", text):
        if name in main.commands:
            own = (each for key, each in public.commands().items() if key.split()[0] == name)
            assert not set(FLAG.findall(words)) - flags(*own), name


def test_a_table_given_to_init_is_pointed_to_its_flag(refusal):
    assert "--data" in refusal("init", "heart.csv")
    assert "--data" not in refusal("init", "heart")


def test_every_command_is_in_the_table():
    rows = re.findall(
        r"^\| \[(.*?)\]", text_of(ROOT / "docs" / "reference" / "command-line.md"), re.M
    )
    assert set(re.findall(r"`(.*?)`", "".join(rows))) == set(main.commands)


def test_the_python_reference_has_every_public_name_once():
    shown = re.findall(r"^::: (.*)", text_of(ROOT / "docs" / "reference" / "python.md"), re.M)
    named = [public.path_of(name) for name in public.names() if name not in public.PARTS]
    assert sorted(shown) == sorted(named)


def test_every_limit_has_the_comment_that_makes_its_row_in_the_manual():
    described = re.findall(r"^([A-Z_]+) = .*  # \S", text_of(Path(limits.__file__)), re.M)
    assert described == [name for name in vars(limits) if name.isupper()]


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = re.findall(r"^python3 .*pytest.*", text_of(ROOT / "README.md"), re.M)
    assert f"{command} || exit 1" in (ROOT / ".ci" / "run").read_text().splitlines()
