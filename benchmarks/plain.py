"""Leabra and the cortical models in plain NumPy. The tests hold hebbkit equal to these."""

import itertools

import numpy as np
from scipy import fft


class PlainLeabra:
    """Starts from a `Leabra`'s effective weights."""

    def __init__(self, effective, winners):
        self.w = {key: 1 / (1 + (1 / w - 1) ** (1 / 6) / 1.25) for key, w in effective.items()}
        self.k, self.last = winners, len(winners) - 1
        self.b = {r: np.zeros(len(w)) for (_, r), w in self.w.items()}
        self.volts, blur = np.arange(-0.05, 1, 1e-4), np.exp(-((np.arange(-200, 201) / 50) ** 2))
        drive = 600 * np.maximum(self.volts, 0)
        self.table = np.convolve(drive / (drive + 1), blur / blur.sum(), "same")

    def effective(self):
        return {key: 1 / (1 + (1.25 * (1 - w) / w) ** 6) for key, w in self.w.items()}

    def settle(self, x, target=None):
        y, weights = {0: 0.95 * x} | {r: 0 * b for r, b in self.b.items()}, self.effective()
        if target is not None:
            y[self.last] = 0.95 * target
        free = range(1, self.last + (target is None))
        g, v = {r: 0 * y[r] for r in free}, {r: 0 * y[r] + 0.15 for r in free}
        senders = {r: [s for s, to in weights if to == r] for r in free}
        for _ in range(60):
            nets = {
                r: sum(weights[s, r] @ y[s] / self.k[s] for s in senders[r]) / len(senders[r])
                for r in free
            }
            for r, k in ((r, self.k[r]) for r in free):
                g[r] += 0.7 * (nets[r] - g[r])
                ranked = np.sort(7.5 * g[r] - 0.1)[::-1]
                q, high, low = (
                    (0.25, ranked[k - 1], ranked[k])
                    if r == self.last
                    else (0.6, ranked[:k].mean(), ranked[k:].mean())
                )
                bias = self.b[r] / sum(len(y[s]) for s in senders[r])
                v[r] += 0.2 * (
                    (g[r] + bias) * (1 - v[r])
                    + (0.1 + max(0, low + q * (high - low))) * (0.15 - v[r])
                )
                y[r] = np.interp(v[r] - 0.25, self.volts, self.table)
        return y

    def learn(self, x, target):
        minus, plus = self.settle(x), self.settle(x, target)
        for (s, r), w in self.w.items():
            error = np.outer(plus[r], plus[s]) - np.outer(minus[r], minus[s])
            boost = 0.5 / (0.5 + 0.4 * (self.k[s] / len(plus[s]) - 0.5))
            hebb = plus[r][:, None] * (boost * plus[s] - w)
            np.clip(
                w + 0.01 * (0.01 * hebb + 0.99 * error * np.where(error > 0, 1 - w, w)), 0, 1, out=w
            )
        for r, b in self.b.items():
            b += 0.01 * (plus[r] - minus[r]) * (abs(plus[r] - minus[r]) >= 0.1)


def dominance(weights, n_steps, rate, opposite=0.0, dtype=float):
    """(2, side, side, arbor, arbor) weights, with one matrix per spatial frequency."""
    _, side, _, arbor, _ = weights.shape
    S, at = weights.reshape(2, side, side, -1).astype(dtype), np.arange(side)

    def bell(dy, dx, width):
        dy, dx = ((d + side // 2) % side - side // 2 for d in (dy, dx))
        return np.exp(-(dy**2 + dx**2) / width**2)

    down, across = (np.subtract.outer(r, r) for r in np.divmod(np.arange(arbor**2), arbor))
    y, x = at[:, None, None, None], at[None, :, None, None]
    kernel = (bell(y, x, 0.933) - bell(y, x, 3 * 0.933) / 9) * bell(y + down, x + across, 2.8)
    matrices = fft.rfft2(kernel.astype(dtype), axes=(0, 1))
    for _ in range(n_steps):
        spectrum = fft.rfft2(S + opposite * S[::-1], axes=(1, 2)).transpose(1, 2, 3, 0)
        change = rate * fft.irfft2(
            (matrices @ spectrum).transpose(3, 0, 1, 2), (side, side), (1, 2)
        )
        cell = {"axis": (0, 3), "keepdims": True}
        free = (S > 0) & (S < 8)
        S = np.clip(
            S
            + free
            * (change - (change * free).sum(**cell) / np.maximum(free.sum(**cell, dtype=dtype), 1)),
            0,
            8,
        )
        free = (S > 0) & (S < 8)
        factor = (2 * arbor**2 - (S * ~free).sum(**cell)) / np.maximum(
            (S * free).sum(**cell), 1e-20
        )
        S = np.minimum(np.where(free, S * factor.clip(0.8, 1.2), S), 8)
    return S.reshape(weights.shape)


def elastic_net(weights, widths, features, dtype=float):
    """(side, side, 2 + features) weights, with the Gaussian factorised over x, y and features."""
    side, Y, features = len(weights), weights.astype(dtype), features.astype(dtype)
    places = np.arange(0, side, 2, dtype=dtype)
    lattice = np.indices((side, side), dtype)[::-1].reshape(2, -1, 1)
    floor = np.log(np.finfo(dtype).tiny) / 4  # Products of smaller factors are denormal, and slow.
    for width in map(float, widths):
        flat = Y.reshape(side**2, -1)
        gaps = places - lattice - flat.T[:2, :, None]
        dx, dy = gaps - side * np.rint(gaps / side)
        df = features - flat[:, None, 2:]
        squares = dx**2, dy**2, np.vecdot(df, df)
        ex, ey, ef = (np.exp(np.maximum(d2 / (-2 * width**2), floor)) for d2 in squares)
        xf = (ex[:, :, None] * ef[:, None]).reshape(len(flat), -1)
        shares = 1 / (ey.T @ xf)
        plain, down = ((e @ shares * xf).reshape(len(flat), len(places), -1) for e in (ey, ey * dy))
        pull = np.column_stack(
            [
                (plain.sum(axis=2) * dx).sum(axis=1),
                down.sum(axis=(1, 2)),
                np.einsum("jf,jfk->jk", plain.sum(axis=1), df),
            ]
        )
        around = sum(np.roll(Y, step, axis) for step, axis in itertools.product((1, -1), (0, 1)))
        Y = Y + 0.25 * (4 / len(features) * pull.reshape(Y.shape) + 0.6 * (around - 4 * Y))
    return Y
