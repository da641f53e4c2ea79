"""Format 1 ignored a layer's settings once it had started, and its files go on as they did."""

import json

import pytest
import safetensors.numpy
from numpy.testing import assert_allclose

import hebbkit as hk
from hebbkit.io.models import _checksum
from tests.stored import LATER_X, STORED


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("layer", {"learning_rate": 0.5, "rule": "hebb", "competition": "sign", "centre": False}),
        ("layer-winner", {"half_life": 3, "match": "distance", "n_components": 9}),
        ("detector-hebb", {"learning_rate": None, "rule": "conditional"}),
        ("detector-bcm", {"half_life": 2}),
        ("hebbian-pca-singly", {"learning_rate": 0.5, "rule": "apex", "forgetting": 0.1}),
        ("hebbian-pca", {"_sklearn_output_config": {"dict": [["transform", "pandas"]]}}),
        ("winner-take-all", {"conscience": 0, "learning_rate": 0.9}),
        ("k-winners", {"conscience": 0, "learning_rate": 0.9, "n_winners": 1}),
        ("lateral-ring", {"tuning": 1, "learning_rate_end": 0.5}),
    ],
)
def test_settings_changed_before_saving(name, changes, tmp_path):
    stored = STORED / "format-1" / f"{name}.safetensors"
    arrays = safetensors.numpy.load_file(stored)
    with safetensors.safe_open(stored, "numpy") as file:
        description = json.loads(file.metadata()["model"])
    description["state"] |= changes
    text = json.dumps(description)
    metadata = {"hebbkit_format": "1", "model": text, "crc32": _checksum(text, arrays)}
    safetensors.numpy.save_file(arrays, tmp_path / "m", metadata)
    changed, model = hk.load(tmp_path / "m"), hk.load(stored)
    rows = LATER_X.repeat(4, axis=1)[:, : model.n_features_in_] / 4
    assert_allclose(changed.partial_fit(rows).weights_, model.partial_fit(rows).weights_)
    assert_allclose(changed.transform(rows), model.transform(rows))
