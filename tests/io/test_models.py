import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import hebbkit as hk
from hebbkit.core.atomic import replacing
from hebbkit.core.rules import LocalRule


class Leaky(LocalRule):
    leak: float = 0.1

    def change(self, w, x, y):
        return y * x - self.leak * w


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("seed", [1, np.random.default_rng(1), np.random.RandomState(1)])
def test_a_map_comes_back_whole(path, rng, seed):
    X = pd.DataFrame(rng.random((80, 3), "f"), columns=["a", "é", "<b>"])
    start = np.asfortranarray(rng.random((12, 3)))
    som = hk.SOM((4, 3), wrap=True, init=start, random_state=seed).fit(X)
    hk.save(som, path)
    loaded = hk.load(path)
    assert all(key in vars(loaded) for key in vars(som) if not key.startswith("_"))
    assert (loaded.grid_, loaded.shape, loaded.codebook_.dtype) == (som.grid_, (4, 3), np.float32)
    np.testing.assert_array_equal(loaded.init, start)
    np.testing.assert_array_equal(loaded.predict(X), som.labels_)
    np.testing.assert_array_equal(loaded.fit(X).codebook_, som.fit(X).codebook_)


def test_a_rule_of_ones_own_is_passed_to_load(path):
    net = hk.PatternAssociator(Leaky(0.25)).fit(np.eye(3), np.eye(3))
    hk.save(net, path)
    with pytest.raises(hk.InputError, match=r"load\(path, Leaky\)"):
        hk.load(path)
    assert hk.load(path, Leaky).rule == hk.load(path, rule=Leaky()).rule == Leaky(0.25)


def test_damage_is_noticed(path):
    hk.save(hk.SOM((2, 2)).fit(np.eye(4)), path)
    whole = path.read_bytes()
    flipped = whole[:-3] + bytes([whole[-3] ^ 1]) + whole[-2:]
    for content in (
        b"",
        whole[:5],
        whole[:200],
        whole[:-1],
        flipped,
        whole.replace(b"hex", b"hey"),
    ):
        path.write_bytes(content)
        with pytest.raises(hk.InputError, match="cut short or damaged"):
            hk.load(path)


@pytest.mark.parametrize(
    ("metadata", "message"), [(None, "not a hebbkit model"), ({"hebbkit_format": "99"}, "newer")]
)
def test_other_files(path, metadata, message):
    safetensors.numpy.save_file({"a": np.zeros(2)}, path, metadata)
    with pytest.raises(hk.InputError, match=message):
        hk.load(path)


def test_the_file_names_kinds_not_modules(path):
    hk.save(hk.SOM(), path)
    with safetensors.safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()["model"])["kind"] == "model/SOM"


def test_a_failed_write_leaves_the_old_file(path):
    path.write_text("old")

    def fail():
        with replacing(path) as partial:
            partial.write_text("half")
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        fail()
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [(path.name, "old")]


def test_the_choice_of_output_is_kept(path, rng):
    X = rng.random((20, 3))
    hk.save(hk.HebbianPCA(2).set_output(transform="pandas").fit(X), path)
    assert isinstance(hk.load(path).transform(X), pd.DataFrame)
