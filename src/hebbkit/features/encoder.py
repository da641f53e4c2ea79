"""What all feature detectors share: how they take rows, and that they are transformers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from hebbkit.core import checks
from hebbkit.core.allowed import SEED
from hebbkit.core.arrays import Array, Data
from hebbkit.core.declarations import setting, state
from hebbkit.core.model import IncrementalModel, Model
from hebbkit.core.progress import Step
from hebbkit.data import parts
from hebbkit.data.door import as_parts, as_rows
from hebbkit.data.order import Strided, stratified
from hebbkit.data.parts import Parts


@dataclass
class Rows:
    """What a detector is given to learn from."""

    held: Array
    """All the rows if they are in memory; otherwise an even sample, or those at the start."""
    parts: Parts
    """All the rows."""
    rng: np.random.Generator | None
    """The source of the start and of the order. There is none once learning has begun."""

    @cached_property
    def scattered(self) -> Strided:
        """The held rows in an order that covers them evenly. Each use goes on from the last."""
        return Strided(len(self.held), self.rng)


class Encoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model[Rows]):  # type: ignore[misc]
    """A transformer with a row of `components_` per output."""

    random_state: checks.Seed = setting(SEED, default=None)

    def _accept(self, X: Data, y: Data, first: bool, in_order: bool = False) -> Rows:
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

    def _current_weights(self) -> Array:
        return np.array(self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class OnlineEncoder(Encoder, IncrementalModel[Rows]):
    """An encoder that can go on learning, from one part of the rows at a time."""

    n_samples_seen_: int = state(start=0)

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """Present each row once, in order. If this fails, the model stays as it was.

        Settings that have changed are honoured, or refused if what was learned depends on them.

        Parameters
        ----------
        X : array-like of shape (rows, features), path or Dask collection
        y : ignored

        Returns
        -------
        self
        """
        return self._learn(X, y, None, afresh=False, in_order=True)

    def _further_steps(self, given: Rows, watched: bool) -> Iterator[Step]:
        if given.parts.in_memory:
            self._learn_part(given.held)
            yield Step(1, 1)
            return
        for number, part in enumerate(given.parts, 1):
            self._learn_part(as_rows(self, part))
            yield Step(number, len(given.parts.sources))

    def _learn_part(self, rows: Array) -> None:
        raise NotImplementedError
