"""Associative memories, beside the hopfieldnetwork package, bare matrix products and NumPy."""

import tracemalloc

import numpy as np

from benchmarks.harness import measure


def _memories():
    rng = np.random.default_rng(0)
    X = rng.choice(np.int8([-1, 1]), (100, 1000))
    targets = X.repeat(10, axis=0)
    return X, np.where(rng.random(targets.shape) < 0.1, -targets, targets), targets


def hopfield():
    import hebbkit as hk

    X, cues, targets = _memories()
    net = hk.Hopfield(random_state=0).fit(X)
    return lambda: np.mean(net.recall(cues) == targets)


def hopfield_peer():
    from hopfieldnetwork import HopfieldNetwork

    (X, cues, targets), net = _memories(), HopfieldNetwork(1000)
    net.train_pattern(X.T)

    def recall(cue):
        net.set_initial_neurons_state(cue.copy())
        net.update_neurons(0, "async", run_max=True)
        return net.S

    return lambda: np.mean([recall(cue) for cue in cues] == targets)


def dense(ours, step, coding):
    import hebbkit as hk

    X, Y = (hk.patterns.random(4000, 4000, coding, seed).astype("f") for seed in (0, 1))
    net = hk.PatternAssociator().fit(X, Y)
    calls = {
        "learning": (lambda: Y.T @ X, lambda: net.fit(X, Y).weights_),
        "recall": (lambda: X @ net.weights_.T, lambda: net.predict(X)),
    }
    return lambda: calls[step][ours]().shape


def _sparse_rows(n, seed):
    from scipy import sparse

    # One active unit in each of 20 stretches of 1,000.
    units = np.random.default_rng(seed).integers(1000, size=(n, 20)) + 1000 * np.arange(20)
    return sparse.csr_array(
        (np.ones(20 * n, "f"), units.ravel(), 20 * np.arange(n + 1)), (n, 20_000)
    )


def willshaw(ours):
    import hebbkit as hk

    X, Y = _sparse_rows(693_147, 0), _sparse_rows(693_147, 1)
    net = hk.PatternAssociator("willshaw").fit(X[:1], Y[:1])
    tracemalloc.start()
    net.fit(X, Y)
    facts = net.weights_.mean(), tracemalloc.get_traced_memory()[1] / (4 * 20_000**2)
    tracemalloc.stop()
    cues = X[:1000].toarray()
    if ours:
        return lambda: (net.predict(cues).sum(), *facts)
    weights = net.weights_.toarray().astype("f")
    return lambda: ((cues @ weights.T >= 20).sum(), *facts)


def _episodes():
    import hebbkit as hk

    episodes = hk.patterns.sparse(100, 600, 30, 0)
    return episodes, hk.patterns.noisy(episodes, 0.5, 1)


def hippocampus():
    import hebbkit as hk

    episodes, cues = _episodes()
    return lambda: hk.Hippocampus(random_state=0).fit(episodes).score(cues, episodes)


def hippocampus_numpy():
    """The same equations on masked dense matrices, an episode or cue at a time."""
    from hebbkit.similarity import correlation

    episodes, cues = _episodes()

    def winners(net, k=50):
        active = np.zeros(len(net))
        active[np.argpartition(net, -k)[-k:]] = 1
        return active

    def unit(weights):
        return weights / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-12)

    def run():
        rng = np.random.default_rng(0)
        sizes = [(1000, 600, 60), (1000, 1000, 4), (1000, 1000, 200)]
        sizes += [(1000, 600, 120), (1000, 1000, 200), (600, 1000, 200)]
        masks = [rng.permuted(np.tile(np.arange(n) < c, (m, 1)), axis=1) for m, n, c in sizes]
        np.fill_diagonal(masks[4], False)
        dentate, mossy, schaffer = (unit(rng.random(mask.shape) * mask) for mask in masks[:3])

        def compete(weights, mask, x):
            won = (y := winners(weights @ x)) > 0
            weights[won] = unit(weights[won] + 0.03 * x * mask[won])
            return y

        perforant, recurrent, output = (np.zeros(mask.shape) for mask in masks[3:])
        for episode in episodes:
            ca3 = winners(mossy @ compete(dentate, masks[0], episode))
            ca1 = compete(schaffer, masks[2], ca3)
            perforant += np.outer(ca3, episode - 0.05)
            recurrent += np.outer(ca3 - 0.05, ca3 - 0.05)
            output += np.outer(episode, ca1 - 0.05)
        perforant, recurrent, output = (
            unit(w * m) for w, m in zip((perforant, recurrent, output), masks[3:], strict=True)
        )
        recalled = []
        for cue in cues:
            ca3 = winners(drive := perforant @ cue)
            for _ in range(10):
                ca3 = winners(drive + recurrent @ ca3)
            recalled.append(winners(output @ winners(schaffer @ ca3), 30))
        return correlation(recalled, episodes).mean()

    return run


def run(card, options):
    mine, peer = card.compare(
        "Hopfield recall / hopfieldnetwork", measure(hopfield), measure(hopfield_peer), 150
    )
    card.at_least("Hopfield bits right - hopfieldnetwork", mine - peer, -0.001)
    for step, coding in (
        ("learning", "real"),
        ("recall", "real"),
        ("recall", "bipolar"),
        ("recall", "binary"),
    ):
        mine, bare = (measure(dense, ours, step, coding) for ours in (True, False))
        card.compare(f"dense {step}, {coding} / bare product", mine, bare, 1 / 1.3)
    mine, bare = card.compare(
        "Willshaw recall / dense product", measure(willshaw, True), measure(willshaw, False), 10
    )
    card.at_most("Willshaw units recalled differently", abs(mine[0] - bare[0]), 0)
    card.at_most(f"Willshaw memory while fitting to {mine[1]:.1%} full / dense", mine[2], 1 / 16)
    mine, plain = card.compare(
        "hippocampus / NumPy", measure(hippocampus), measure(hippocampus_numpy), 5
    )
    card.at_least("hippocampus recall - NumPy", mine - plain, -0.03)
