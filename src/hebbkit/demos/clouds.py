"""Data with known principal components, and a way to watch a detector learn them."""

from typing import Any

import numpy as np

from hebbkit.core.arrays import Array


def gaussian(variances: list[float], n: int, seed: int) -> tuple[Array, Array]:
    """Rows with these variances along random orthogonal axes, and those axes."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(len(variances),) * 2)).Q.T
    return rng.normal(size=(n, len(variances))) * np.sqrt(variances) @ axes, axes


def history(model: Any, X: Array) -> list[Array]:
    """Fit a model, and return its weights at each step."""
    return [step.weights for step in model.steps(X)]
