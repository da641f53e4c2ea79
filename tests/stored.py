"""Model files that a release wrote, and everything that they answered then.

`python -m tests.stored` adds the files and answers that are missing, for the current format. It
never rewrites one. The questions use public names only, so they outlive any change of structure.

The release of format 1 also wrote the `hebbian-pca-*-object*` files, which `MODELS` does not list.
Their rule was given as an object, which it treated differently from a name.
"""

from pathlib import Path

import numpy as np
import safetensors.numpy

import hebbkit as hk
from hebbkit.io.models import FORMAT
from tests.zoo import BITS, EPISODES, SIGNS, TABLE, ZOO, X, seeded

STORED = Path(__file__).parent / "stored_models"


def scattered(*shape, start=0):
    """Values from -1 to 1, made without a generator, whose stream a later NumPy may change."""
    return np.sin((start + np.arange(np.prod(shape)).reshape(shape)) ** 2.0)


def grouped(count, start=0):
    """Rows in four groups of uneven size, and three far from any."""
    centres = 6 * scattered(4, 6, start=77)
    rows = centres[np.arange(count) % 7 % 4] + scattered(count, 6, start=start)
    rows[:3] += 15
    return rows


def with_gaps(rows):
    return np.where(scattered(*rows.shape, start=5) > 0.97, np.nan, rows)


def survey(count, start=0):
    """A table with every kind of column that a `TableMap` treats in a way of its own."""
    rows, number = grouped(count, start), np.arange(count)
    return {
        "id": number * 7 + 1000,
        "name": [f"n{n}" for n in number],
        "kg": [f"{value + 70:.2f} kg" for value in rows[:, 0]],
        "income": np.exp(rows[:, 1] / 4),
        "signal": with_gaps(rows)[:, 2] * 40,
        "private": rows[:, 3],
        "region": np.array(["north", "south", "east"])[number % 3],
        "floor": number % 4,
        "rooms": (number % 2 + 1) * 1.0,
        "owner": rows[:, 4] > 0,
    }


GROUPS, LATER = grouped(300), grouped(60, start=9000)
SURVEY, LATER_SURVEY = survey(200), survey(60, start=9000)
LATER_X = scattered(20, 6, start=500) * [3, 2, 1, 1, 1, 1]
LATER_SIGNS = np.sign(scattered(2, 24, start=901))
LATER_BITS = (LATER_SIGNS > 0) * 1.0


def som(rows=GROUPS, shape=(5, 6), weights=None, **settings):
    return lambda: seeded(hk.SOM, shape, **settings).fit(rows, sample_weight=weights)


def table_map(**settings):
    return lambda: seeded(hk.TableMap, (4, 5), **settings).fit(SURVEY)


def associator(rule, cues=BITS, **settings):
    return lambda: seeded(hk.PatternAssociator, rule, **settings).fit(cues, cues[::-1])


def detector(kind, *arguments, **settings):
    return lambda: seeded(kind, *arguments, **settings).fit(X)


MODELS = {name: build for name, (build, _) in ZOO.items()} | {
    "som-default": som(shape=None),
    "som-five-clusters": som(n_clusters=5, lattice="rect"),
    "som-torus": som(shape=(4, 6), wrap=True, neighbourhood="bubble"),
    "som-online": som(algorithm="online", n_epochs=3),
    "som-float32": som(GROUPS.astype("f"), algorithm="batch"),
    "som-gaps": som(with_gaps(GROUPS)),
    "som-weighted": som(weights=1 + np.arange(300) % 5, feature_weights=[1, 2, 0, 1, 3, 1]),
    "som-blocks": som(blocks=[([0, 1], 2.0)]),
    **{f"som-{name}": som(metric=name) for name in ("cosine", "correlation", "manhattan")},
    "som-stream": lambda: seeded(hk.SOM, (4, 4)).partial_fit(GROUPS[:90]),
    "som-codebook": lambda: hk.SOM.from_codebook(GROUPS[:12], (3, 4)),
    "survey-default": table_map(),
    "survey-robust": table_map(scale="robust", exclude=["private"], n_clusters=3),
    "survey-encoded": table_map(
        encode=["region", "floor", "rooms", "owner"],
        transforms={"income": "log", "signal": "arcsinh"},
    ),
    "survey-features": lambda: hk.TableFeatures(
        seeded(hk.HebbianPCA, 2), exclude=["signal", "private"]
    ).fit(SURVEY),
    **{
        f"associator-{rule}": associator(rule)
        for rule in ("hebb", "ltd", "covariance", "correlational", "normalised", "decay")
    },
    "associator-delta": associator("delta", n_epochs=20),
    "associator-signs": associator("hebb", SIGNS),
    "associator-threshold": associator("hebb", output="threshold", threshold=9),
    "associator-winners": associator("covariance", output="k-winners", n_winners=5),
    **{
        f"hopfield-bits-{rule}": lambda rule=rule: seeded(hk.Hopfield, rule).fit(BITS)
        for rule in ("hebb", "storkey", "projection")
    },
    "hopfield-cut": lambda: hk.lesion(seeded(hk.Hopfield).fit(BITS), units=[2, 3]),
    "dense-memory-bits": lambda: seeded(hk.DenseAssociativeMemory).fit(BITS),
    "bidirectional-bits": lambda: hk.BidirectionalMemory().fit(BITS, BITS[::-1]),
    "layer-winner": detector(hk.Layer, 3, competition="winner", rule="competitive", n_epochs=2),
    "layer-foldiak": detector(hk.Layer, 2, competition="foldiak", n_epochs=2),
    "detector-hebb": detector(hk.Detector, "hebb", learning_rate=0.001, n_epochs=1),
    "detector-bcm": detector(hk.Detector, "bcm", n_epochs=2),
    "hebbian-pca-ccipca": detector(hk.HebbianPCA, 2, rule="ccipca"),
    "hebbian-pca-singly": detector(hk.HebbianPCA, 2, batch_size=1, n_epochs=2),
    "network-momentum": lambda: seeded(hk.Network, [3], momentum=0.9, n_sweeps=50).fit(X, X[:, :2]),
}

_OF_ROWS = (
    *("predict", "predict_proba", "transform", "net_input", "energy", "overlap"),
    *("predict_cluster", "anomaly_score", "score_samples", "explain", "project", "hits", "drift"),
)
_OF_NOTHING = ("hits", "u_matrix", "anomaly_threshold")
_LEARNED = (
    *("codebook_", "prototypes_", "labels_", "unit_clusters_", "unit_values_"),
    *("weights_", "components_", "mean_", "explained_variance_", "values_", "counts_"),
    *("n_steps_", "n_sweeps_", "solved_"),
)
_NEED_TRAINING_ROWS = ("drift", "hits()", "anomaly_threshold()")


def answers(name, model):
    """All that a model answers, and then all that it answers after learning some more."""
    rows, more = _material(name, model)
    found = _answers(model, rows, name == "som-codebook")
    if more is not None:
        more()
        found |= {f"later {key}": value for key, value in _answers(model, rows).items()}
    return found


def _material(name, model):
    """Rows to ask about, and a call that goes on learning if the model can."""
    if name.startswith(("table", "survey")):
        rows = TABLE if name.startswith("table") else LATER_SURVEY
        return rows, None if "features" in name else lambda: model.partial_fit(rows)
    if name == "rescorla-wagner":
        return "AB", lambda: model.partial_fit("2 B+")
    if name == "action-values":
        return None, lambda: model.update([2], [1.5]).update(model.choose(), [0.5])
    if name == "temporal-difference":
        return np.eye(3), lambda: model.partial_fit(EPISODES)
    if hasattr(model, "step"):
        return None, lambda: model.step(2)
    if name == "pieces":
        return None, None
    if model.n_features_in_ == 24:
        signed = name in ("hopfield", "dense-memory", "bidirectional", "associator-signs")
        stored, later = (SIGNS, LATER_SIGNS) if signed else (BITS, LATER_BITS)
        damaged = np.where(np.arange(24) % 8 == 0, later[0], stored)
        rows = np.vstack([stored, damaged, later])
    else:
        later = LATER if name.startswith("som-") else LATER_X[:, : model.n_features_in_]
        rows = np.vstack([later, X[:9, : model.n_features_in_]])
    if not hasattr(model, "partial_fit"):
        return rows, None
    if name.startswith("network"):
        return rows, lambda: model.partial_fit(later, later[:, :2], n_sweeps=20)
    paired = name.startswith(("associator", "bidirectional", "leabra"))
    return rows, lambda: model.partial_fit(*[later, later[::-1]][: 1 + paired])


def _answers(model, rows, untrained=False):
    asked = {f"{name}()": (name,) for name in _OF_NOTHING}
    if rows is not None:
        asked |= {name: (name, rows) for name in _OF_ROWS}
    found = {
        key: getattr(model, method)(*arguments)
        for key, (method, *arguments) in asked.items()
        if hasattr(model, method) and not (untrained and key in _NEED_TRAINING_ROWS)
    }
    found |= {name: getattr(model, name) for name in _LEARNED if hasattr(model, name)}
    return dict(pair for key, value in found.items() for pair in _arrays(key, value))


def _arrays(key, value):
    """An answer as named arrays of floats. Text becomes its character codes."""
    if isinstance(value, dict | list | tuple):
        for place, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _arrays(f"{key} {place}", item)
        return
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    if array.dtype.kind in "OU":
        array = np.frombuffer(" ".join(array).encode(), np.uint8)
    yield key, np.array(array, float, ndmin=1, order="C")


if __name__ == "__main__":
    (folder := STORED / f"format-{FORMAT}").mkdir(parents=True, exist_ok=True)
    for name, build in MODELS.items():
        path = folder / f"{name}.safetensors"
        if not path.exists():
            hk.save(build(), path)
        if name in ZOO and not path.with_suffix(".answer").exists():
            answer = np.array(ZOO[name][1](hk.load(path)), float, ndmin=1, order="C")
            safetensors.numpy.save_file({"answer": answer}, path.with_suffix(".answer"))
        if not path.with_suffix(".answers").exists():
            safetensors.numpy.save_file(answers(name, hk.load(path)), path.with_suffix(".answers"))
