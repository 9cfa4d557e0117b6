"""An output replaces no input, and opens no file to more readers."""

import os
import shutil
import stat
from pathlib import Path

import pytest

import vantrees as vt
from vantrees.base import storage

PROBLEMS = Path(__file__).parents[1] / "frozen" / "format-1" / "problems"
WRITERS = {
    "sweep": lambda study, path: vt.sweep(study, {"n": "1x,2x"}).to_csv(path),
    "sites": lambda study, path: vt.sites(study, solve=0).to_csv(path),
    "journal": lambda study, path: vt.sweep(study, {"n": "1x,2x"}, journal=path),
    "certificate": lambda study, path: vt.lower_bound(study).certificate.save(path),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROBLEMS, tmp_path / "study"))
    return Path.cwd()


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["site-table.toml", "sites.csv", "../study/sites.csv", "link"])
def test_python_does_not_write_over_a_study(folder, writer, name):
    Path("link").symlink_to("sites.csv")
    before = Path(name).read_bytes()
    with pytest.raises(vt.InputError, match="it is the input file"):
        WRITERS[writer](vt.load("site-table.toml"), name)
    assert Path(name).read_bytes() == before


def test_an_input_is_known_from_any_folder_and_under_any_name(folder, monkeypatch):
    model = {"name": "linear-regression", "covariance": "matrix.npy", "sigma": 1}
    study = vt.load({"model": model, "prior": {"box": 1}, "clients": [{"n": 9, "rho": 0.1}]})
    monkeypatch.chdir(folder.parent)
    os.link(folder / "matrix.npy", "other.png")
    with pytest.raises(vt.InputError, match="it is the input file"):
        vt.lower_bound(study).plot("other.png")
    vt.lower_bound(study).certificate.save("matrix.npy")  # only the name is the same


def test_an_earlier_output_can_be_replaced(folder):
    for _ in range(2):
        vt.lower_bound(vt.load("site-table.toml")).certificate.save("proof.json")
        assert vt.verify("proof.json")


@pytest.mark.parametrize(
    ("name", "mode"),
    [("out.csv", 0o600), ("out.png", 0o600), *(("out.json", m) for m in (0o600, 0o640, 0o664))],
)
def test_a_replaced_file_keeps_its_mode(run, heart, write, mode, name):
    (path := write("old", name)).chmod(mode)
    words = {"csv": "sites --csv", "png": "bound --plot", "json": "bound --certificate"}
    command, flag = words[name[4:]].split()
    assert run(command, heart, flag, path, "--json").exit_code == 0
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_size > 3) == (mode, True)


def test_the_draft_of_a_private_file_is_private_from_the_start(write):
    (path := write("old")).chmod(0o600)
    with storage.replacing(path) as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
