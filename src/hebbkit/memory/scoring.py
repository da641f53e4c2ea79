"""How well a memory recalls."""

import numpy as np
from numpy.typing import ArrayLike

from hebbkit.core import checks
from hebbkit.core.arrays import Array, Data
from hebbkit.core.rules.batch import dense
from hebbkit.data.door import all_rows
from hebbkit.similarity import correlation, cosine


def recall_score(recalled: Array, wanted: Data, sample_weight: ArrayLike | None) -> float:
    """The weighted mean correlation of each row with its target; of a flat list, over the rows."""
    wanted = dense(all_rows(wanted))
    weights = checks.sample_weights(sample_weight, len(recalled))
    if weights is None or recalled.ndim == 2:
        return float(np.average(correlation(recalled, wanted), weights=weights))
    sides = np.array([recalled, wanted], float)
    sides -= sides[:, [weights.argmax()]]  # A constant side becomes exactly zero.
    sides -= np.average(sides, axis=1, weights=weights, keepdims=True)
    return float(cosine(*sides * np.sqrt(weights)))
