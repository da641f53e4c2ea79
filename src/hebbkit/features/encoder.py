"""What all feature detectors share: how they take rows, and that they are transformers."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from hebbkit.core import checks
from hebbkit.core.allowed import SEED
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import setting
from hebbkit.core.model import Given, Model
from hebbkit.data import parts
from hebbkit.data.door import as_parts, as_rows
from hebbkit.data.order import stratified
from hebbkit.data.parts import Parts


class Rows(NamedTuple):
    """What a detector is given to learn from."""

    held: Array
    """All the rows if they are in memory; otherwise an even sample, or those at the start."""
    parts: Parts
    """All the rows."""
    rng: np.random.Generator | None
    """The source of the start and of the order. There is none once learning has begun."""


class Encoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model[Given]):  # type: ignore[misc]
    """A transformer with a row of `components_` per output."""

    random_state: checks.Seed = setting(SEED, default=None)

    def _rows(self, X: Data, first: bool, in_order: bool = False) -> Rows:
        """Check the rows. Those not in memory are sampled, unless they are wanted `in_order`."""
        given = as_parts(X)
        held = as_rows(self, given.head(), reset=first)
        if not first:
            return Rows(held, given, None)
        rng = checks.generator(self.random_state)
        if given.in_memory:
            return Rows(held, given, rng)
        if in_order:
            return Rows(as_rows(self, next(iter(given))), given, rng)
        given = given.measured().then(partial(as_rows, BaseEstimator(), reset=True))
        n_rows = given.starts[-1]
        size = min(n_rows, 1 + parts.MOST_HELD // (self.n_features_in_ + 4))
        sample = given.take(stratified(n_rows, size, rng))
        if not np.isfinite(sample).all():  # Name the row by its place in X.
            list(given.map(checks.require_finite))
        return Rows(sample, given, rng)

    def _in_order(self, given: Rows) -> Iterator[Array]:
        """All the rows, a part at a time."""
        if given.parts.in_memory:
            return iter([given.held])
        return (as_rows(self, part) for part in given.parts)

    def _current_weights(self) -> Array:
        return np.array(self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
