"""The few cuts of a map's tree between which a page can move."""

from typing import NamedTuple

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.maps.clusters import Clusters
from hebbkit.maps.som import SOM

_ALWAYS_OFFERED = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
_MOST_FEATURES = 2000  # Past this, only the best cuts are worth the memory of their totals.


class Cuts(NamedTuple):
    """Cuts by their number of clusters, and the pieces of the map that none of them divides."""

    offered: dict[int, Clusters]
    pieces: Clusters

    @classmethod
    def of(cls, model: SOM) -> Cuts:
        """The model's own clusters, the best cuts, those next to its own, and some small ones."""
        own, weights = model.clusters_, model.map_.unit_weights
        counts = set(model.best_cuts()["n_clusters"])
        if model.codebook_.shape[1] <= _MOST_FEATURES:
            counts |= {*_ALWAYS_OFFERED, own.count - 1, own.count + 1}
        most = min(np.count_nonzero(weights), max(own.count + 1, 100))
        cuts = [model.cluster_finder_.clusters(n) for n in counts - {own.count} if 0 < n <= most]
        offered = {cut.count: cut for cut in cuts} | {own.count: own}
        labels = np.column_stack([cut.units for cut in offered.values()])
        pieces = np.unique(labels, axis=0, return_inverse=True)[1]
        return cls(dict(sorted(offered.items())), Clusters.numbered(pieces, weights))

    @classmethod
    def only(cls, clusters: Clusters) -> Cuts:
        """One cut, whose clusters are the pieces."""
        return cls({clusters.count: clusters}, clusters)

    def of_pieces(self, count: int) -> Array:
        """Each piece's cluster in one cut."""
        first_units = np.unique(self.pieces.units, return_index=True)[1]
        return np.asarray(self.offered[count].units[first_units])
