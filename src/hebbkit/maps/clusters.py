"""Clusters of units as a value, with the names that a user gives them."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from hebbkit.core import checks
from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.core.pieces import Value

_SAME = 0.75  # Two clusters are the same if they share this much of the rows in either.


class Clusters(Value, kind="clusters"):
    """Each unit's cluster, numbered from the largest, and each cluster's name, or "" for none."""

    units: Array
    names: list[str]

    @classmethod
    def numbered(cls, labels: Array, weights: Array) -> Self:
        """Number any labels of units by the weight of their rows, from the largest."""
        labels = np.unique(labels, return_inverse=True)[1]
        ranks = np.argsort(np.argsort(-np.bincount(labels, weights), kind="stable"))
        return cls(ranks[labels], [""] * len(ranks))

    @property
    def count(self) -> int:
        """The number of clusters."""
        return len(self.names)

    @property
    def titles(self) -> list[str]:
        """What to call each cluster: its name, or else its number."""
        return [name or str(number) for number, name in enumerate(self.names)]

    def of_units(self, units: Array) -> Array:
        """Look up the clusters of some units. Unit -1 has cluster -1."""
        return np.asarray(np.append(self.units, -1)[units])

    def number_of(self, cluster: int | str) -> int:
        """Find a cluster by its number or its name."""
        if not isinstance(cluster, str):
            return checks.whole("A cluster", cluster, 0, self.count - 1)
        if not cluster or cluster not in self.names:
            known = ", ".join(map(repr, filter(None, self.names))) or "none yet"
            raise InputError(f"No cluster is called {cluster!r}. The names are: {known}.")
        return self.names.index(cluster)

    def named(self, names: Mapping[int | str, str]) -> Clusters:
        """Give some clusters new names. An empty one removes a name."""
        changed = list(self.names)
        for cluster, name in names.items():
            checks.instance("A cluster's name", name, str, "text")
            changed[self.number_of(cluster)] = name.strip()
        if twice := [name for name in changed if name and changed.count(name) > 1]:
            raise InputError(
                f"Two clusters would be called {twice[0]!r}. Merge them, or rename one."
            )
        return Clusters(self.units, changed)

    def merged(self, groups: Sequence[Sequence[int | str]], weights: Array) -> Clusters:
        """Make one cluster of each group. It takes the name of its largest part that has one."""
        into = np.arange(self.count)
        for group in groups:
            numbers = sorted({self.number_of(cluster) for cluster in checks.several(group)})
            if len(numbers) < 2:
                raise InputError(
                    f"Merging takes two or more different clusters; got {group!r:.80}."
                )
            into[np.isin(into, into[numbers])] = into[numbers].min()
        merged = Clusters.numbered(into[self.units], weights)
        names = list(merged.names)
        for number, name in enumerate(self.names):
            now = merged.units[(self.units == number).argmax()]
            names[now] = names[now] or name
        return Clusters(merged.units, names)

    def named_like(self, earlier: Clusters, weights: Array) -> Clusters:
        """Take the names of those `earlier` clusters that are nearly the same as one of these."""
        shared = overlaps(self.units, earlier.units, weights)
        names = [earlier.names[row.argmax()] if row.max() >= _SAME else "" for row in shared]
        return Clusters(self.units, names)


class KeptClusters(Value, kind="kept-clusters"):
    """Clusters that a user has settled on, and the settings under which they hold."""

    clusters: Clusters
    clustering: str
    n_clusters: int | None


def overlaps(labels: Array, others: Array, weights: Array) -> Array:
    """For each pair of a label and another, the weight in both over that in either (Jaccard)."""
    shape = labels.max() + 1, others.max() + 1
    both = np.bincount(labels * shape[1] + others, weights, shape[0] * shape[1]).reshape(shape)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return np.asarray(both / np.maximum(either, 1e-300))
