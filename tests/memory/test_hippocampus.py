import functools

import numpy as np
import pytest

import hebbkit as hk
from hebbkit import Hippocampus, patterns
from hebbkit.core.competition import TopK
from hebbkit.memory.hippocampus import PATHWAYS
from hebbkit.similarity import correlation, orthogonality_table


@functools.cache
def trained(n=100, seed=0):
    episodes = patterns.sparse(n, 600, 30, seed + 50)
    return Hippocampus(random_state=seed).fit(episodes), episodes


def test_size():
    net, _ = trained()
    assert sum(layer.shape[1] for layer in net.stored_.values()) == 4200
    assert sum(weights.nnz for weights in net.weights_.values()) == 704_000
    assert not net.weights_["recurrent"].diagonal().any()


@pytest.mark.parametrize(
    ("kept", "expected"),
    [
        (6, [0.16, 0.25, 0.21, 0.07]),
        (9, [0.26, 0.61, 0.60, 0.19]),
        (12, [0.37, 0.80, 0.79, 0.34]),
        (15, [0.47, 0.86, 0.84, 0.48]),
        (21, [0.68, 0.92, 0.87, 0.70]),
        (30, [1.00, 0.96, 0.88, 0.83]),
    ],
)
def test_completion_at_each_stage(kept, expected):
    measured = []
    for net, episodes in (trained(seed=seed) for seed in range(4)):
        cues = patterns.noisy(episodes, 1 - kept / 30, kept)
        layers, cut = net.activity(cues), hk.lesion(net, pathway="recurrent")
        outputs = cues, layers["ca3"], layers["output"], cut.recall(cues)
        stored = episodes, net.stored_["ca3"], episodes, episodes
        measured.append([correlation(a, b).mean() for a, b in zip(outputs, stored, strict=True)])
    np.testing.assert_allclose(np.mean(measured, axis=0), expected, atol=0.04)


@pytest.mark.parametrize(("n", "expected"), [(25, 0.98), (50, 0.95), (200, 0.70), (400, 0.39)])
def test_capacity(n, expected):
    net, episodes = trained(n)
    assert net.score(episodes) == pytest.approx(expected, abs=0.04)


def test_full_output_connectivity():
    _, episodes = trained()
    net = Hippocampus(fan_in={"output": 1000}, random_state=0).fit(episodes)
    assert net.score(patterns.noisy(episodes, 0.5, 1), episodes) == pytest.approx(0.98, abs=0.02)


def test_the_dentate_separates_similar_episodes():
    first = patterns.sparse(50, 600, 30, 1)
    stored = (
        Hippocampus(random_state=0).fit(np.vstack([first, patterns.noisy(first, 0.2, 2)])).stored_
    )
    alike = [
        orthogonality_table(stored[n], "correlation").diagonal(50).mean()
        for n in ("entorhinal", "dentate", "ca3")
    ]
    np.testing.assert_allclose(alike, [0.79, 0.66, 0.60], atol=0.04)


def test_competitive_learning_equals_the_plain_loop():
    _, episodes = trained()
    start = Hippocampus(learning_rate=0, random_state=0).fit(episodes[:1]).weights_["dentate"]
    weights, net = start.toarray(), Hippocampus(random_state=0).fit(episodes[:20])
    for episode, dentate in zip(episodes, net.stored_["dentate"], strict=False):
        np.testing.assert_array_equal(dentate, TopK(50)((weights @ episode)[None])[0])
        weights += 0.03 * np.outer(dentate, episode) * (weights > 0)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    np.testing.assert_allclose(net.weights_["dentate"].toarray(), weights, atol=1e-5)


def test_storing_in_parts_and_saving(tmp_path):
    whole, episodes = trained()
    hk.save(Hippocampus(random_state=0).fit(episodes[:40]), tmp_path / "m")
    parts = hk.load(tmp_path / "m").partial_fit(episodes[40:])
    for name in PATHWAYS:
        np.testing.assert_allclose(parts.weights_[name].data, whole.weights_[name].data, atol=1e-4)
    with pytest.raises(hk.InputError, match="0s and 1s"):
        parts.partial_fit(episodes * 2)
    assert len(parts.stored_["ca3"]) == 100


@pytest.mark.parametrize("pathway", ["dentate", "mossy"])
def test_storage_pathways_are_needed_for_new_memories_only(pathway):
    (net, old), new = trained(25), patterns.sparse(10, 600, 30, 9)
    cut = hk.lesion(net, pathway=pathway)
    assert cut.score(old) == net.score(old)
    assert cut.partial_fit(new).score(new) < 0.1


@pytest.mark.parametrize("pathway", ["perforant", "schaffer", "output"])
def test_recall_pathways(pathway):
    net, episodes = trained(25)
    assert not hk.lesion(net, pathway=pathway).recall(episodes).any()
