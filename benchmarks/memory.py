"""Associative memories, beside the hopfieldnetwork package, bare matrix products and NumPy."""

import tracemalloc

import numpy as np
from scipy import sparse

from benchmarks.harness import measure


def _memories():
    rng = np.random.default_rng(0)
    X = rng.choice(np.int8([-1, 1]), (100, 1000))
    targets = X.repeat(10, axis=0)
    return X, np.where(rng.random(targets.shape) < 0.1, -targets, targets), targets


def hopfield(update="asynchronous"):
    import hebbkit as hk

    X, cues, targets = _memories()
    net = hk.Hopfield(update=update, random_state=0).fit(X)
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


def hopfield_numpy(update):
    """All the cues that are still moving at once, in float32."""
    X, cues, targets = _memories()
    weights = X.T.astype("f") @ X.astype("f")
    np.fill_diagonal(weights, 0)

    def in_turn(states, rng):
        states = states.copy(order="F")
        for unit in rng.permutation(len(weights)):
            states[:, unit] = np.sign(states @ weights[unit] + states[:, unit] / 2)
        return states

    def together(states, _):
        return np.sign(states @ weights + states / 2)

    def run():
        rng, states, moving = np.random.default_rng(0), cues.astype("f"), np.arange(len(cues))
        for _ in range(60):
            old = states[moving]
            states[moving] = new = (together if update == "synchronous" else in_turn)(old, rng)
            if not len(moving := moving[(new != old).any(axis=1)]):
                break
        return np.mean(states == targets)

    return run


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
        return lambda: (net.predict(cues), *facts)
    outgoing = np.ascontiguousarray(net.weights_.toarray().T)  # a byte for each synapse
    return lambda: (sparse.csr_array(cues != 0) @ outgoing >= 20, *facts)


def _episodes():
    import hebbkit as hk

    episodes = hk.patterns.sparse(100, 600, 30, 0)
    return episodes, hk.patterns.noisy(episodes, 0.5, 1)


def hippocampus():
    import hebbkit as hk

    episodes, cues = _episodes()
    return lambda: hk.Hippocampus(random_state=0).fit(episodes).score(cues, episodes)


def hippocampus_numpy():
    """The same equations on masked float32 matrices, with all that can be batched in batches."""
    from hebbkit.similarity import correlation

    episodes, cues = (patterns.astype("f") for patterns in _episodes())

    def winners(net, k=50):
        active = np.zeros_like(net)
        np.put_along_axis(active, np.argpartition(net, -k)[..., -k:], 1, axis=-1)
        return active

    def unit(weights):
        return weights / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-12)

    def run():
        rng = np.random.default_rng(0)
        sizes = [(1000, 600, 60), (1000, 1000, 4), (1000, 1000, 200)]
        sizes += [(1000, 600, 120), (1000, 1000, 200), (600, 1000, 200)]
        masks = [rng.permuted(np.tile(np.arange(n) < c, (m, 1)), axis=1) for m, n, c in sizes]
        np.fill_diagonal(masks[4], False)
        dentate, mossy, schaffer = (unit(rng.random(m.shape, "f") * m) for m in masks[:3])

        def compete(weights, mask, x):
            won = (y := winners(weights @ x)) > 0
            weights[won] = unit(weights[won] + 0.03 * x * mask[won])
            return y

        ca3 = winners(np.array([compete(dentate, masks[0], x) for x in episodes]) @ mossy.T)
        ca1 = np.array([compete(schaffer, masks[2], x) for x in ca3])
        sums = ca3.T @ (episodes - 0.05), (ca3 - 0.05).T @ (ca3 - 0.05), episodes.T @ (ca1 - 0.05)
        perforant, recurrent, output = (unit(w * m) for w, m in zip(sums, masks[3:], strict=True))
        ca3 = winners(drive := cues @ perforant.T)
        for _ in range(10):
            ca3 = winners(drive + ca3 @ recurrent.T)
        recalled = winners(winners(ca3 @ schaffer.T) @ output.T, 30)
        return correlation(recalled, episodes).mean()

    return run


def run(card, options):
    mine, peer = card.compare(
        "Hopfield recall / hopfieldnetwork", measure(hopfield), measure(hopfield_peer), 150
    )
    card.at_least("Hopfield bits right - hopfieldnetwork", mine - peer, -0.001)
    for update in ("asynchronous", "synchronous"):
        timings = measure(hopfield, update), measure(hopfield_numpy, update)
        mine, peer = card.compare(f"{update} Hopfield recall / batched NumPy", *timings, 1)
        card.at_least(f"{update} Hopfield bits right - batched NumPy", mine - peer, -0.002)
    for step, coding in (
        ("learning", "real"),
        ("recall", "real"),
        ("recall", "bipolar"),
        ("recall", "binary"),
    ):
        mine, bare = (measure(dense, ours, step, coding) for ours in (True, False))
        card.compare(f"dense {step}, {coding} / bare product", mine, bare, 1 / 1.3)
    mine, bare = card.compare(
        "Willshaw recall / sparse product", measure(willshaw, True), measure(willshaw, False), 1
    )
    card.at_most("Willshaw units recalled differently", (mine[0] != bare[0]).sum(), 0)
    card.at_most(f"Willshaw memory while fitting to {mine[1]:.1%} full / dense", mine[2], 1 / 16)
    mine, plain = card.compare(
        "hippocampus / batched NumPy", measure(hippocampus), measure(hippocampus_numpy), 1
    )
    card.at_least("hippocampus recall - NumPy", mine - plain, -0.03)
