"""Ctrl-C, a closed pipe and a full disk end a real process quietly, and never with exit code 1."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and a shell")

PROGRAM = [sys.executable, "-m", "vantrees"]
# Buffered, as for a user, so that Python has something left to flush as it exits.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
needs_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")

PRELUDE = """
import os, signal, time
from vantrees.base import storage
from vantrees.commands import long_runs, main

def press():
    os.killpg(0, signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)  # the tests may be a background job
"""


def ended(command, **streams):
    """This returns once every process that holds the pipes has gone, so an orphan fails it."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run(
        command, text=True, env=ENVIRONMENT, start_new_session=True, timeout=120, **streams
    )
    return done.returncode, done.stderr


def redirected(redirection, *words):
    return ended(["sh", "-c", f'exec "$@" {redirection}', "sh", *PROGRAM, *map(str, words)])


def as_a_command(body, folder, before=""):
    work = textwrap.indent(textwrap.dedent(body), "    ")
    code = f"{PRELUDE}{before}\n@main.command()\ndef work():\n{work}\nmain(['work'])"
    return ended([sys.executable, "-c", code], cwd=folder)


@pytest.mark.parametrize("words", ["--help", "bound --help", "init", "init --json"])
def test_a_closed_pipe(words):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert ended([*PROGRAM, *words.split()], stdout=pipe) == (141, "")


@needs_full_disk
@pytest.mark.parametrize("word", ["--help", "init"])
def test_a_full_disk(word):
    message = "Error: cannot write the output: no space left on device. Send it elsewhere.\n"
    assert redirected("> /dev/full", word) == (2, message)


@needs_full_disk
def test_a_refusal_that_cannot_be_shown():
    assert redirected("2> /dev/full", "bound") == (2, "")


def test_a_closed_stderr(heart, tmp_path):
    assert redirected(f"2>&- > {tmp_path}/report", "bound", heart) == (0, "")
    assert (tmp_path / "report").read_text().startswith("No protocol")


def test_ctrl_c_leaves_no_half_written_file(tmp_path):
    body = """
        with storage.replacing("proof.json") as draft:
            draft.write_text("half")
            press()
            time.sleep(600)
    """
    assert as_a_command(body, tmp_path) == (130, "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("reply", ["raise RuntimeError", "time.sleep(600)", "return"])
def test_ctrl_c_ends_a_library_that_catches_it(tmp_path, reply):
    body = f"""
        try:
            press()
            time.sleep(600)
        except KeyboardInterrupt:
            {reply}
    """
    assert as_a_command(body, tmp_path) == (130, "")


def test_ctrl_c_ends_a_solver_that_takes_the_signal(tmp_path):
    body = """
        signal.signal(signal.SIGINT, lambda *_: None)
        press()
        time.sleep(600)
    """
    assert as_a_command(body, tmp_path) == (130, "")


def test_ctrl_c_does_not_break_into_an_import(tmp_path):
    (tmp_path / "fragile.py").write_text(
        "import os, time, __main__\n"
        "try: __main__.press(); time.sleep(0.3)\n"
        "except KeyboardInterrupt: os.abort()\n"
    )
    assert as_a_command("import fragile; time.sleep(600)", tmp_path) == (130, "")


def test_ctrl_c_ends_the_workers(tmp_path):
    body = """
        with long_runs.executor(2, None) as pool:
            # Or a worker that is still starting would print a traceback.
            blocked = pool.submit(signal.pthread_sigmask, signal.SIG_BLOCK, []).result()
            assert signal.SIGINT in blocked
            tasks = [pool.submit(time.sleep, 600) for _ in range(5)]
            press()
            tasks[0].result()
    """
    assert as_a_command(body, tmp_path) == (130, "")


def test_a_background_job_ignores_ctrl_c(tmp_path):
    ignoring = "signal.signal(signal.SIGINT, signal.SIG_IGN)"
    assert as_a_command("press(); time.sleep(0.3)", tmp_path, before=ignoring) == (0, "")


def test_ctrl_c_while_the_command_line_loads(tmp_path):
    (tmp_path / "click.py").write_text("raise KeyboardInterrupt")
    assert ended(PROGRAM, cwd=tmp_path) == (128 + signal.SIGINT, "")
