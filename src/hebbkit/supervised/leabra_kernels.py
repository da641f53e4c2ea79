"""Leabra's point neurons, inhibition and learning (O'Reilly and Munakata, 2000)."""

import functools
from typing import Any, NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import inline, kernel
from hebbkit.core.kernels.simd import LANES, fma, load_first, splat, store_first, zeros
from hebbkit.core.kernels.winners import kth_largest

EXCITATORY, REST, THRESHOLD = 1.0, 0.15, 0.25  # reversal potentials; leak and inhibition are REST
LEAK, GAIN, NOISE = 0.1, 600.0, 0.005
NET_STEP, VOLTAGE_STEP, CLAMP = 0.7, 0.2, 0.95
OFFSET = 1.25

_TABLE_START, _TABLE_STEP = -0.03, 1e-4


class Net(NamedTuple):
    """Layers in a chain, with their units in one row. Weights are stored sender by sender."""

    starts: Array
    winners: Array
    projections: Array  # sender, receiver, first weight
    weights: Array
    effective: Array
    biases: Array
    table: Array


class Units(NamedTuple):
    """The state of every unit."""

    clamped_net: Array
    net: Array
    excitation: Array
    voltage: Array
    activity: Array


@functools.cache
def activation_table() -> Array:
    """x / (x + 1) of the gain times the voltage above threshold, smoothed by noise."""
    volts = np.arange(_TABLE_START - 0.02, 1.02, _TABLE_STEP)
    blur = np.exp(-((np.arange(-200, 201) * _TABLE_STEP / NOISE) ** 2))
    drive = GAIN * np.maximum(volts, 0)
    return np.convolve(drive / (drive + 1), blur / blur.sum(), "valid")


@inline
def activation(table: Array, above_threshold: float) -> float:
    """Noisy XX1, interpolated from the table."""
    place = min(max((above_threshold - _TABLE_START) * (1 / _TABLE_STEP), 0.0), len(table) - 2.0)
    low = int(place)
    return float(table[low] + (place - low) * (table[low + 1] - table[low]))


@inline
def contrast(w: Any) -> Any:
    """The effective weight: a sigmoid of the learned one, which sharpens differences."""
    strong, weak = (w * w * w) ** 2, (OFFSET * (1 - w)) ** 6
    return strong / (strong + weak)


@inline
def inhibition(excitation: Array, k: int, average: bool) -> float:
    """The conductance that lets about k units of a layer pass threshold."""
    bar = kth_largest(excitation, k)
    above = reaching = 0
    top = rest = 0.0
    below = -np.inf
    for g in excitation:
        above, reaching = above + (g > bar), reaching + (g >= bar)
        top, rest = top + (g if g > bar else 0.0), rest + g
        below = max(below, g if g < bar else -np.inf)
    if average:
        top += (k - above) * bar
        low = (rest - top) / (len(excitation) - k)
        level = low + 0.6 * (top / k - low)
    else:
        low = bar if reaching > k else below
        level = low + 0.25 * (bar - low)
    current = level * (EXCITATORY - THRESHOLD) + LEAK * (REST - THRESHOLD)
    return max(0.0, current / (THRESHOLD - REST))


@inline
def _send(net: Net, projection: int, activity: Array, out: Array) -> None:
    sender = net.projections[projection, 0]
    receiver = net.projections[projection, 1]
    at = net.projections[projection, 2]
    first, size = net.starts[receiver], net.starts[receiver + 1] - net.starts[receiver]
    senders = activity[net.starts[sender] : net.starts[sender + 1]]
    scale = splat(1 / net.winners[sender] / (1 if receiver == len(net.winners) - 1 else 2))
    for j in range(0, size, LANES):
        sums = zeros(out)
        for i in range(len(senders)):
            weights = load_first(net.effective, at + i * size + j, size - j)
            sums = fma(splat(senders[i]), weights, sums)
        earlier = load_first(out, first + j, size - j)
        store_first(out, first + j, fma(sums, scale, earlier), size - j)


@kernel
def settle(net: Net, units: Units, x: Array, target: Array, n_cycles: int, record: Array) -> None:
    """One phase from rest. The output is clamped unless `target` is empty.

    If `record` has rows, each gets a cycle's activity, voltage, excitation and inhibition.
    """
    starts, y = net.starts, units.activity
    last = len(net.winners) - (1 if len(target) else 0)  # Layers from 1 up to here are free.
    for unit in range(len(y)):
        units.clamped_net[unit] = units.excitation[unit] = y[unit] = 0
        units.voltage[unit] = REST
    for i in range(len(x)):
        y[i] = CLAMP * x[i]
    for i in range(len(target)):
        y[starts[last] + i] = CLAMP * target[i]
    for p in range(len(net.projections)):
        if not 0 < net.projections[p, 0] < last:
            _send(net, p, y, units.clamped_net)
    for cycle in range(n_cycles):
        for unit in range(starts[1], starts[last]):
            units.net[unit] = units.clamped_net[unit]
        for p in range(len(net.projections)):
            if 0 < net.projections[p, 0] < last and net.projections[p, 1] < last:
                _send(net, p, y, units.net)
        for layer in range(1, last):
            first, stop, hidden = starts[layer], starts[layer + 1], layer < len(net.winners) - 1
            g, v = units.excitation[first:stop], units.voltage[first:stop]
            drive, biases = units.net[first:stop], net.biases[first:stop]
            for j in range(len(g)):
                g[j] += NET_STEP * (drive[j] - g[j])
            inhibit = inhibition(g, net.winners[layer], hidden)
            share = 1 / (first - starts[layer - 1] + (starts[layer + 2] - stop if hidden else 0))
            for j in range(len(g)):
                up = (g[j] + biases[j] * share) * (EXCITATORY - v[j])
                down = (LEAK + inhibit) * (REST - v[j])
                v[j] += VOLTAGE_STEP * (up + down)
            for j in range(len(g)):
                y[first + j] = activation(net.table, v[j] - THRESHOLD)
            for unit in range(first, stop if len(record) else first):
                record[cycle, 3, unit] = inhibit
        for unit in range(len(y) if len(record) else 0):
            record[cycle, 0, unit], record[cycle, 1, unit] = y[unit], units.voltage[unit]
            record[cycle, 2, unit] = units.excitation[unit]


@kernel
def learn(net: Net, minus: Array, plus: Array, rate: float, hebbian: float) -> None:
    """Mix contrastive Hebbian learning, softly bounded, with conditional PCA."""
    for p in range(len(net.projections)):
        sender, receiver, at = net.projections[p, 0], net.projections[p, 1], net.projections[p, 2]
        senders = net.starts[sender + 1] - net.starts[sender]
        boost = 0.5 / (0.5 + 0.4 * (net.winners[sender] / senders - 0.5))
        y_minus = minus[net.starts[receiver] : net.starts[receiver + 1]]
        y_plus = plus[net.starts[receiver] : net.starts[receiver + 1]]
        for i in range(net.starts[sender], net.starts[sender + 1]):
            row, x_plus, x_minus = net.weights[at : at + len(y_plus)], plus[i], minus[i]
            for j in range(len(row)):
                w, error = row[j], x_plus * y_plus[j] - x_minus * y_minus[j]
                error *= 1 - w if error > 0 else w
                change = hebbian * y_plus[j] * (boost * x_plus - w) + (1 - hebbian) * error
                row[j] = min(max(w + rate * change, 0.0), 1.0)
            at += len(row)
    for link in range(len(net.weights)):
        net.effective[link] = contrast(net.weights[link])
    for unit in range(net.starts[1], len(plus) if hebbian < 1 else 0):
        if abs(plus[unit] - minus[unit]) >= 0.1:
            net.biases[unit] += rate * (plus[unit] - minus[unit])
