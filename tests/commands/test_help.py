"""Every --help has examples that run as written, with nothing but the installed package."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from vantrees import commands
from vantrees.commands import main

PAGES = {"vantrees": [], **{name: [name] for name in main.commands}}
# The one name in the examples that stands for a file of the user's own.
OWN_TABLE = "your-table.csv"


def help_of(*words):
    """As a terminal of 80 columns shows it."""
    return CliRunner().invoke(main, [*words, "--help"], terminal_width=78).stdout


def examples(*words):
    (block,) = re.findall(r"^  Examples:\n((?:    .*\n)+)", help_of(*words), re.M)
    return block.replace("\\\n", "").splitlines()


@pytest.mark.parametrize("page", PAGES)
def test_examples_run_in_an_empty_folder(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [shlex.split(line) for line in examples(*PAGES[page])]
    assert any(page in words[:2] for words in lines)
    for program, *words in lines:
        *words, _, target = words if ">" in words else [*words, ">", None]
        if OWN_TABLE in words:
            shutil.copy(Path(__file__).parents[2] / "examples" / "sites.csv", OWN_TABLE)
        if program == "printf":
            printed = words[0].replace(r"\n", "\n")
        else:
            assert program == "vantrees"
            result = run(*words)
            assert result.exit_code == 0, result.output
            printed = result.stdout
        assert printed
        if target:
            assert target.startswith("demo."), "a pasted example would replace the user's file"
            Path(target).write_text(printed, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_help_fits_a_terminal_and_keeps_names_whole(page):
    text = help_of(*PAGES[page])
    assert text.isascii()
    assert [line for line in text.splitlines() if len(line) > 80 or line.endswith("-")] == []


def test_the_list_has_one_line_for_each_command_file():
    files = Path(commands.__file__).parent.glob("*.py")
    found = {f.stem.replace("_", "-") for f in files if "\n@command(" in f.read_text("utf-8")}
    listed = dict(re.findall(r"^  ([a-z][a-z-]+)  +(.*)", help_of(), re.M))
    assert listed == {name: main.commands[name].short_help for name in found}


def test_a_commands_own_options_come_before_those_of_the_model():
    own, rest = help_of("plan").split("\nOptions:\n")[1].split("\n\n", 1)
    assert ("--rmse" in own, "--sigma" in own, "--sigma" in rest) == (True, False, True)


def test_no_help_loads_numpy():
    code = (
        "import sys; from vantrees.commands import main\n"
        "for name in main.commands: main([name, '--help'], standalone_mode=False)\n"
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
