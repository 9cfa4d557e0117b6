"""A Dataset from arrays and from a .npz file, and what `dim` and `records` make of it."""

import io
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

from vantrees.base import storage
from vantrees.base.errors import InputError
from vantrees.commands import options
from vantrees.commands.data import takes_data
from vantrees.datasets import Dataset, load_dataset, sources

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(100, 6)).astype(np.float32) * np.float32(range(1, 7)), np.arange(100) % 3
OWN = {"train_features": X, "train_labels": Y, "test_features": -X[:9], "test_labels": Y[:9]}


@pytest.fixture
def npz(tmp_path):
    def save(arrays, **changes):
        kept = {key: value for key, value in (arrays | changes).items() if value is not None}
        np.savez(tmp_path / "own.npz", **kept)
        return tmp_path / "own.npz"

    return save


def assert_own(data):
    for key, array in OWN.items():
        np.testing.assert_array_equal(getattr(data, key), array, strict=True)


@pytest.mark.parametrize(
    "labels", [Y, Y[:, None], np.eye(3)[Y], np.eye(3, dtype=bool)[Y], Y * 1.0, Y.astype(">u2")]
)
def test_forms_of_labels(labels, npz):
    changes = {"train_labels": labels, "train_features": np.asfortranarray(X, ">f8")}
    for data in Dataset(**OWN | changes), load_dataset(npz(OWN | changes)):
        assert_own(data)
        assert data.classes == 3


def changed(array, place, value):
    copy = array.astype(type(value))
    copy[place] = value
    return copy


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("train_features", changed(X, (7, 2), np.nan), r"train_features\[7, 2\] is nan"),
        ("test_features", changed(X[:9], (0, 1), -1e300), r"test_features\[0, 1\] is -1e\+300"),
        ("train_features", np.full((100, 6), np.inf, np.float16), "is inf"),
        ("train_features", X[:, 0], "a row for each record"),
        ("train_features", X[:0], "is empty"),
        ("train_features", X + 0j, "real numbers"),
        ("test_features", X[:9, :5], r"6\b.*5\b"),
        ("train_labels", Y[:99], "each of 100 records"),
        ("train_labels", np.int64(1), "each of 100 records"),
        ("train_labels", Y - 1, r"train_labels\[0\] is -1"),
        ("train_labels", Y + 1, r"train_labels\[2\] is 3, but the 3 classes of the test set"),
        ("train_labels", changed(Y, 5, 255), r"train_labels\[5\] is 255"),
        ("train_labels", changed(Y, 5, 10**15), r"\[5\] is 1e\+15"),
        ("train_labels", changed(Y, 5, 0.5), r"\[5\] is 0.5"),
        ("train_labels", changed(Y, 5, np.nan), r"\[5\] is nan"),
        ("train_labels", changed(np.eye(3)[Y], (4, 0), 1), "row 4 is not one-hot"),
        ("train_labels", Y.astype(str), "real numbers"),
        ("test_labels", changed(Y[:9], 2, 9), "has the label 3, of the classes 0 to 9"),
        ("test_labels", Y[:9] + 1, "has the label 3, of the classes 0 to 3"),
        ("classes", 2, r"train_labels\[2\] is 2"),
        ("classes", 3.5, "whole number"),
        ("classes", np.arange(3), "classes must be a number"),
    ],
)
def test_bad_arrays_are_refused(key, value, message, npz):
    with pytest.raises(InputError, match=message):
        Dataset(**OWN | {key: value})
    with pytest.raises(InputError, match=rf"own\.npz: .*{message}"):
        load_dataset(npz(OWN | {key: value}))


@pytest.mark.parametrize(("labels", "missing"), [(Y + 1, 0), (Y * 0, 1)])
def test_classes_count_from_zero_and_are_at_least_two(labels, missing):
    with pytest.raises(InputError, match=f"no training record has the label {missing}"):
        Dataset(X, labels, X, labels)


def test_no_output_replaces_a_file_that_was_read(npz):
    load_dataset(path := npz(OWN))
    with pytest.raises(InputError, match="input"), storage.replacing(path) as draft:
        draft.touch()
    assert_own(load_dataset(path))


@pytest.mark.parametrize(
    "value", [np.ma.masked_less(X, 0), [[1], [2, 3]], None, np.broadcast_to(0, (2**20, 2**20))]
)
def test_what_is_no_plain_array_is_refused(value):
    with pytest.raises(InputError, match="train_features"):
        Dataset(**OWN | {"train_features": value})


def test_a_dataset_has_its_own_copy_and_reaches_a_worker():
    data = Dataset(**OWN, classes=5)
    assert not np.shares_memory(data.train_features, X)
    assert load_dataset(data) is data
    assert load_dataset(data, records=2).classes == 5
    assert_own(pickle.loads(pickle.dumps(data)))


def test_other_names_of_arrays(npz):
    names = "X_train", "y_train", "X_test", "y_test"
    assert_own(load_dataset(npz(dict(zip(names, OWN.values(), strict=True)))))


def test_without_a_test_set_a_fifth_is_kept_with_its_labels(npz):
    data = load_dataset(npz({"X": np.arange(100)[:, None], "y": np.arange(100) // 50}))
    assert sorted([*data.train_features[:, 0], *data.test_features[:, 0]]) == list(range(100))
    assert (data.test_labels == data.test_features[:, 0] // 50).all()
    assert (len(data.test_labels), set(data.test_labels)) == (20, {0, 1})


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train_labels": None}, "train_labels is missing"),
        ({"test_labels": None}, "test_labels is missing"),
        ({"test_features": None}, "test_features is missing"),
        ({"test_features": None, "test_labels": None}, "test_features is missing"),
        ({"X": X}, "keep one"),
        ({"train_labels": np.array([Trap()])}, "pickled"),
        ({"train_features": np.zeros((100, 4, 4))}, "Images must be uint8"),
        ({"train_features": np.zeros((100, 3, 4, 4), np.uint8)}, "1 or 3 channels"),
    ],
)
def test_bad_archives_are_refused(changes, message, npz):
    with pytest.raises(InputError, match=message):
        load_dataset(npz(OWN, **changes))


@pytest.mark.parametrize(
    ("shape", "message"), [((10**6, 10**6), "over the limit"), ((99, 6), "longer than its header")]
)
def test_a_false_header_is_refused(shape, message, npz):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(path := npz(OWN, train_features=None), "a") as file:
        file.writestr("train_features.npy", header.getvalue() + X.tobytes())
    with pytest.raises(InputError, match=message):
        load_dataset(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_archive_is_refused_or_read_right(save, write):
    save(stream := io.BytesIO(), X=X, y=Y, X_test=-X[:9], y_test=Y[:9])
    whole, refused = stream.getvalue(), 0
    for place in [*range(0, len(whole), 97), *range(len(whole) - 240, len(whole))]:
        flipped = whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :]
        for content in whole[:place], flipped:
            try:
                assert_own(load_dataset(write(content, "own.npz")))
            except InputError:
                refused += 1
    assert refused > 350


@pytest.mark.parametrize(
    ("file", "source", "message"),
    [
        ("a", "digitz", "neither a file nor a folder"),
        ("a", "x" * 5000, "neither a file nor a folder"),
        ("a", ".", "neither IDX files"),
        ("a", "", "must be a name"),
        ("a", "fashion_mnist", "apt install"),
        ("a.pkl", "a.pkl", r"must be a \.npz"),
        ("a.npz", "a.npz", r"not a whole \.npz"),
        ("data_batch_1", ".", "pickles are never loaded"),
        ("test_batch.bin", ".", r"data_batch_1\.bin: cannot read"),
        ("t10k-images-idx3-ubyte", ".", r"train-images-idx3-ubyte\.gz is missing"),
    ],
    ids=range(10),
)
def test_bad_sources_are_refused(file, source, message, write, monkeypatch):
    monkeypatch.chdir(write(pickle.dumps(Trap()), file).parent)
    monkeypatch.setattr(sources, "FASHION_MNIST", Path("absent"))
    with pytest.raises(InputError, match=message):
        load_dataset(source)


def test_digits_can_be_learnt():
    import sklearn.linear_model as linear

    data = load_dataset()
    assert (data.train_features.shape, data.test_features.shape) == ((1438, 64), (359, 64))
    fitted = linear.RidgeClassifier().fit(data.train_features, data.train_labels)
    assert fitted.score(data.test_features, data.test_labels) > 0.9


def test_more_records_add_to_the_end_and_keep_their_labels():
    data = Dataset(np.arange(100)[:, None], np.arange(100) // 50, [[0]], [0])
    few, many = load_dataset(data, records=20), load_dataset(data, records=100)
    assert (few.train_features == many.train_features[:20]).all()
    assert sorted(many.train_features[:, 0]) == list(range(100))
    assert (few.train_labels == few.train_features[:, 0] // 50).all()
    assert set(few.train_labels) == {0, 1}


def components(public, rows, dim):
    values, vectors = np.linalg.eigh(np.cov(public.T, bias=True))
    top = vectors[:, ::-1][:, :dim]
    return abs((rows - public.mean(axis=0)) @ top * 10 / values[-dim:].sum() ** 0.5)


def test_dim_is_fitted_on_the_declared_test_set():
    data = load_dataset(Dataset(**OWN), dim=3)
    assert abs(data.train_features) == pytest.approx(components(-X[:9], X, 3), abs=1e-3)
    assert "9 records of the test set" in data.notes[0]


def test_a_named_data_set_fits_dim_on_records_that_it_leaves_out():
    whole = sources.read_source("digits")[1]
    rows = whole.train.inputs.reshape(-1, 64)[np.random.RandomState(0).permutation(1438)]
    data = load_dataset("digits", dim=3)
    assert abs(data.train_features) == pytest.approx(
        components(rows[-143:], rows[:-143], 3), abs=1e-4
    )
    with pytest.raises(InputError, match="only 1,295 once dim has set 143 aside"):
        load_dataset("digits", dim=2, records=1296)


@pytest.mark.parametrize("tests", [9, 3, None])
def test_under_dim_a_private_record_moves_no_other(tests, npz):
    def rows(features):
        declared = {"x_test": -X[:tests], "y_test": Y[:tests]} if tests else {}
        data = load_dataset(npz({"x": features, "y": Y[:20]} | declared), dim=3)
        return np.vstack([data.train_features, data.test_features])

    before = rows(X[:20])
    for record in range(20):
        assert (rows(changed(X[:20], record, 9.0)) != before).any(axis=1).sum() == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"dim": 0}, "at least 1"),
        ({"dim": 7}, "only 6 features"),
        ({"records": 101}, "only 100"),
        ({"records": 1.5}, "whole number"),
        ({"features": "resnet"}, "Did you mean 'resnet18'"),
        ({"features": "resnet18"}, "not images"),
    ],
)
def test_bad_options_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        load_dataset(Dataset(**OWN), **given)


@pytest.mark.parametrize("test", [X[:3], X[:9] * 0 + 0.1], ids=["few", "alike"])
def test_without_enough_public_records_the_axes_are_orthogonal_and_keep_lengths(test):
    data = load_dataset(Dataset(np.eye(6), Y[:6], test, Y[: len(test)]), dim=3)
    assert data.train_features.T @ data.train_features == pytest.approx(2 * np.eye(3), abs=1e-6)
    assert "axes are random" in data.notes[0]


def test_a_command_gets_its_data_and_keeps_its_own_options(npz):
    @click.command()
    @takes_data
    @options.device
    @click.option("--plot", type=Path)
    def command(data, device, plot):
        click.echo(f"{data.name} {data.train_features.shape} {device}")

    words = ["--data", str(npz(OWN)), "--dim", "2", "--records", "50", "--device", "cpu"]
    assert CliRunner().invoke(command, words).stdout == "own.npz (50, 2) cpu\n"
    overwriting = CliRunner().invoke(command, [*words, "--plot", words[1]])
    assert "it is the input file" in str(overwriting.exception)


def test_reading_a_file_loads_no_heavy_library(npz):
    code = (
        "import sys, vantrees.commands.data; assert 'numpy' not in sys.modules;"
        "from vantrees.datasets import load_dataset; load_dataset(sys.argv[1], dim=2);"
        "assert not {'cvxpy', 'flint', 'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, npz(OWN)], check=True)
