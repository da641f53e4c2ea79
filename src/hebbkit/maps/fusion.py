"""Fused training, in which a row's label has a say in which unit wins it.

Each unit has a label as well as a prototype. A labelled row is compared with both, as if its label
were further features, so that units come to hold rows that are alike and have alike labels.

References
----------
Melssen, W., Wehrens, R. and Buydens, L. (2006). Supervised Kohonen networks for classification
problems. Chemometrics and Intelligent Laboratory Systems, 83, 99-113.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hebbkit.core.arrays import Array, float_type
from hebbkit.core.nearest import Winners
from hebbkit.core.threads import spans
from hebbkit.maps.neighbourhood import Smoother
from hebbkit.maps.rows import add_sums
from hebbkit.maps.space import Space
from hebbkit.maps.sparse_rows import sparse_directions
from hebbkit.maps.trained import TrainedMap

_BLOCK_VALUES = 2**23  # Rows are copied beside their labels a block at a time.


class Labels(NamedTuple):
    """What is known of each row: its targets, or a 1 in the column of its class."""

    values: Any
    """(rows, outputs): a CSR matrix, which is 0 where the label is unknown."""
    known: Array
    """(rows, outputs), or (rows, 1) if a row's outputs are all known or all unknown."""

    def at(self, rows: Array | slice) -> Labels:
        """The labels of some of the rows."""
        return Labels(self.values[rows], self.known[rows])

    def sums(self, units: Array, n_units: int) -> Array:
        """For each unit, the sum of its rows' known labels, and then their count or counts."""
        rows = np.flatnonzero(units >= 0)
        members = sparse.csr_array((np.ones(len(rows)), (units[rows], rows)), (n_units, len(units)))
        return np.hstack([(members @ self.values).toarray(), members @ self.known])

    def mean(self) -> Array:
        """The mean of each output over the rows in which it is known."""
        return np.asarray(self.values.sum(axis=0) / self.known.sum(axis=0))

    def spread(self) -> Array:
        """What to divide the outputs by, so that their variances add up to 1."""
        mean = self.mean()
        if self.known.shape[1] < len(mean):  # Classes share a scale, or a rare one would dominate.
            return np.full(len(mean), np.sqrt(mean @ (1 - mean)))
        return np.asarray(np.std(self.values.toarray(), 0, where=self.known) * np.sqrt(len(mean)))


class UnitSums(NamedTuple):
    """Each unit's sums and counts, which add over parts."""

    rows: Array
    labels: Array
    width: int

    def plus(self, other: UnitSums) -> UnitSums:
        """Add the sums of other rows."""
        rows = add_sums(self.rows, other.rows, self.width)
        return UnitSums(rows, self.labels + other.labels, self.width)


@dataclass(frozen=True, eq=False)
class FusedMap:
    """A codebook with a label for each unit.

    Attributes
    ----------
    codebook : ndarray of shape (units, features)
    space : Space
    unit_labels : ndarray of shape (units, outputs)
    centre, scales : ndarray of shape (outputs,)
        A label less `centre`, times `scales`, is in the units of the features.
    """

    codebook: Array
    space: Space
    unit_labels: Array
    centre: Array
    scales: Array

    @classmethod
    def of(
        cls, trained: TrainedMap, unit_labels: Array, labels: Labels, error: float, weight: float
    ) -> FusedMap:
        """Scale the labels so that a typical one counts `weight` times the quantisation `error`.

        Under the Euclidean metric it is their squares that are compared.
        """
        space = trained.space
        if space.metric == "manhattan":
            size = weight * error
        else:  # An angular distance is half of a squared chord.
            size = np.sqrt(weight) * (np.sqrt(2 * error) if space.angular else error)
        spread = labels.spread()
        scales = np.divide(size, spread, out=np.zeros_like(spread), where=spread > 0)
        return cls(trained.codebook, space, unit_labels, labels.mean(), scales)

    def step(
        self, X: Array, labels: Labels, smoother: Smoother, sigma: float, threads: int
    ) -> FusedMap:
        """Move each prototype and label to the neighbourhood's mean, as the batch map does."""
        sums = self.sums(threads, X, labels)
        codebook = self.means(smoother.smooth(sums.rows, sigma, threads))
        unit_labels = means(smoother.smooth(sums.labels, sigma), self.unit_labels)
        return replace(self, codebook=codebook, unit_labels=unit_labels)

    def sums(self, threads: int, X: Array, labels: Labels) -> UnitSums:
        """Add up some rows and their labels by their `winners`."""
        units = self.winners(X, labels, threads)
        n_units, width = self.codebook.shape
        found = Winners(units, np.empty(0), units, has_nan=True)
        rows = self.space.sums(X, found, n_units, np.zeros(width), None, threads)
        return UnitSums(rows, labels.sums(units, n_units), width)

    def means(self, sums: Array) -> Array:
        """The prototypes that sums of rows give. Those without any rows stay as they are."""
        return self.space.standard(means(sums, self.codebook), 0).astype(self.codebook.dtype)

    def winners(self, X: Array, labels: Labels, threads: int) -> Array:
        """The unit nearest to each row and its label together, or to the row if it has none."""
        metric = "euclidean" if self.space.angular else self.space.metric
        fused = Space(metric, np.append(self.space.weights, np.ones(len(self.scales))))
        codebook = self._beside(self.codebook, self.unit_labels)
        units = np.empty(X.shape[0], np.intp)
        # The size of a sparse matrix counts only the values that it stores.
        width = X.size // X.shape[0] if self.space.stays_sparse(X) else X.shape[1]
        is_labelled = np.asarray(labels.known.any(axis=1))
        for block in spans(X.shape[0], 1 + _BLOCK_VALUES // (width + len(self.scales))):
            if len(rows := block.start + np.flatnonzero(~is_labelled[block])):
                units[rows] = self.space.winners(X[rows], self.codebook, threads).units
            if len(rows := block.start + np.flatnonzero(is_labelled[block])):
                own = np.where(labels.known[rows], labels.values[rows].toarray(), np.nan)
                units[rows] = fused.winners(self._beside(X[rows], own), codebook, threads).units
        return units

    def _beside(self, X: Array, labels: Array) -> Any:
        """Rows as the metric sees them, and then their scaled labels."""
        scaled = ((labels - self.centre) * self.scales).astype(float_type(X))
        if not self.space.stays_sparse(X):
            return np.hstack([self.space.standard(X), scaled])
        X = sparse_directions(X, self.space.weights) if self.space.angular else X
        return sparse.hstack([X, sparse.csr_array(scaled)], format="csr")


def means(sums: Array, otherwise: Array) -> Array:
    """Divide each unit's sums by the count or counts that follow them, where those are not 0."""
    totals, counts = np.split(sums, [otherwise.shape[-1]], axis=1)
    out = np.array(np.broadcast_to(otherwise, totals.shape), np.float64)
    return np.asarray(np.divide(totals, counts, out=out, where=counts > 0))
