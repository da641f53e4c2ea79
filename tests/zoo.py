"""A small fitted model of every kind, and a question for each."""

import numpy as np

import hebbkit as hk
from hebbkit.core.pieces import Piece

# Made without a generator, whose stream a later NumPy may change.
X = np.sin(np.arange(40 * 6).reshape(40, 6) ** 2.0) * [3, 2, 1, 1, 1, 1]
SIGNS = np.sign(np.cos(np.arange(3 * 24).reshape(3, 24) ** 2.0))
BITS = (SIGNS > 0) * 1.0
TABLE = {"a": X[:, 0], "b": X[:, 1] + 9, "kind": np.where(X[:, 2] > 0, "x", "y")}
EPISODES = [(np.eye(3), [0, 0, 1])] * 4


def seeded(kind, *arguments, **settings):
    return kind(*arguments, **settings, random_state=0)


def associator(rule, **settings):
    return lambda: seeded(hk.PatternAssociator, rule, **settings).fit(BITS, BITS[::-1])


def predicts(rows):
    return lambda model: model.predict(rows)


def transforms(model):
    return model.transform(X)


def develops(model):
    return model.weights_


def small_hippocampus():
    pathways = ("dentate", "mossy", "perforant", "recurrent", "schaffer", "output")
    sizes = {"n_dentate": 30, "n_ca3": 30, "n_ca1": 30, "fan_in": dict.fromkeys(pathways, 12)}
    return seeded(hk.Hippocampus, sparseness=0.2, **sizes).fit(BITS)


def pieces():
    classes = [kind for kind in vars(hk.rules).values() if isinstance(kind, type)]
    return hk.Layer(init=[kind() for kind in classes if issubclass(kind, Piece)])


ZOO = {
    "som": (lambda: seeded(hk.SOM, (3, 4)).fit(X).partial_fit(X), lambda m: m.anomaly_score(X)),
    "table-map": (
        lambda: seeded(hk.TableMap, (2, 3), encode=["kind"], transforms={"b": "log"}).fit(TABLE),
        lambda model: model.transform(TABLE),
    ),
    "table-features": (
        lambda: hk.TableFeatures(seeded(hk.HebbianPCA, 1)).fit(TABLE),
        lambda model: model.transform(TABLE),
    ),
    "som-classifier": (
        lambda: seeded(hk.SOMClassifier).fit(X, TABLE["kind"]),
        lambda m: m.predict_proba(X),
    ),
    "som-regressor": (lambda: seeded(hk.SOMRegressor).fit(X, X[:, 0]), predicts(X)),
    "associator-cut": (lambda: hk.lesion(associator("hebb")(), units=[1]), predicts(BITS)),
    "associator-diluted": (associator("covariance", fan_in=12), predicts(BITS)),
    "associator-willshaw": (associator("willshaw"), predicts(BITS)),
    "hopfield": (lambda: seeded(hk.Hopfield).fit(SIGNS), lambda m: m.energy(SIGNS)),
    "linear-autoassociator": (lambda: hk.LinearAutoassociator().fit(X[:3]), predicts(X)),
    "sparse-autoassociator": (lambda: hk.SparseAutoassociator().fit(BITS), predicts(BITS)),
    "dense-memory": (lambda: seeded(hk.DenseAssociativeMemory).fit(SIGNS), predicts(SIGNS)),
    "modern-hopfield": (lambda: hk.ModernHopfield().fit(X[:5]), predicts(X)),
    "bidirectional": (lambda: hk.BidirectionalMemory().fit(SIGNS, SIGNS[::-1]), predicts(SIGNS)),
    "hippocampus": (small_hippocampus, predicts(BITS)),
    "network": (lambda: seeded(hk.Network, [3], n_sweeps=99).fit(X, X[:, :2]), predicts(X)),
    "leabra": (lambda: seeded(hk.Leabra, hidden=[9], max_epochs=2).fit(BITS, BITS), predicts(BITS)),
    "rescorla-wagner": (lambda: hk.RescorlaWagner().fit("3 A+, 3 AB-"), predicts("AB")),
    "action-values": (
        lambda: seeded(hk.ActionValues).start(3).update([1], [2.0]),
        lambda m: m.values_,
    ),
    "temporal-difference": (lambda: hk.TemporalDifference().fit(EPISODES), predicts(np.eye(3))),
    "ocular-dominance": (lambda: seeded(hk.OcularDominance, 5, arbor=3).step(2), develops),
    "elastic-net": (lambda: seeded(hk.ElasticNet, 8).step(2), develops),
    "kohonen-orientation": (lambda: seeded(hk.KohonenOrientation, 8).step(2), develops),
    "kohonen-colours": (lambda: seeded(hk.KohonenSheet, "colours", (3, 3)).step(2), develops),
    "kohonen-chain": (lambda: seeded(hk.KohonenSheet, "ring", (1, 5)).step(2), develops),
    "lateral-ring": (lambda: seeded(hk.LateralRing, 12, n_epochs=1).fit(X[:, :2]), develops),
    "layer": (lambda: seeded(hk.Layer, 2, competition="apex", n_epochs=2).fit(X), transforms),
    "detector": (lambda: seeded(hk.Detector, n_epochs=2).fit(X), transforms),
    "hebbian-pca": (lambda: seeded(hk.HebbianPCA, 2).fit(X), transforms),
    "infomax": (lambda: seeded(hk.InfoMax).fit(X), transforms),
    "k-winners": (lambda: seeded(hk.KWinners, 4).fit(BITS), lambda m: m.transform(BITS)),
    "winner-take-all": (lambda: seeded(hk.WinnerTakeAll, 3, n_epochs=2).fit(X), transforms),
    "mini-batch": (lambda: seeded(hk.MiniBatchCompetitive, 3).fit(X), transforms),
    "pieces": (pieces, lambda model: len(model.init)),
}

FITTED = [name for name in ZOO if name != "pieces"]
OWN_INPUT = {
    "rescorla-wagner": ("3 A+",),
    "action-values": ([0, 1],),
    "temporal-difference": (EPISODES,),
    **dict.fromkeys(["ocular-dominance", "elastic-net", "kohonen-orientation"], ()),
    **dict.fromkeys(["kohonen-colours", "kohonen-chain"], ()),
}
_PAIRED = ("associator", "bidirectional", "network", "leabra")
_ROWS = {"table": TABLE, "lateral-ring": X[:, :2]}
_ROWS |= dict.fromkeys(["hopfield", "dense-memory", "bidirectional"], SIGNS)
_BITS = ("associator", "sparse", "hippocampus", "leabra", "k-winners")


def given(name, rows=None):
    """The arguments of a model's `fit`, for some rows or for rows that suit it."""
    if name in OWN_INPUT:
        return OWN_INPUT[name]
    if rows is None:
        usual = BITS if name.startswith(_BITS) else X
        rows = next((rows for start, rows in _ROWS.items() if name.startswith(start)), usual)
    if name.startswith(_PAIRED):
        return rows, rows
    return (rows, np.arange(len(rows)) % 2) if name.startswith("som-") else (rows,)
