"""Adding up rows by their units."""

from hebbkit.core.arrays import Array
from hebbkit.core.kernels.jit import kernel
from hebbkit.core.kernels.nearest import prefetch_row


@kernel
def add_rows(
    X: Array, units: Array, weights: Array, origin: Array, first: int, sums: Array
) -> None:
    """Add each row less `origin` to its unit's float64 sum, and its weight to the count after it.

    `sums` is for the units from `first` on, and the rows of other units are skipped. If it has room
    for a count per feature, so are missing values. Empty `weights` are 1.
    """
    n_features = X.shape[1]
    ahead = 1 + 1024 // n_features
    for row in range(len(X)):
        if row + ahead < len(X) and 0 <= units[row + ahead] - first < len(sums):
            prefetch_row(X, row + ahead)
        if not 0 <= units[row] - first < len(sums):
            continue
        x, totals = X[row], sums[units[row] - first]
        weight = weights[row] if len(weights) else 1.0
        if len(totals) == 2 * n_features:
            counts = totals[n_features:]
            for j in range(n_features):
                is_known = x[j] == x[j]
                totals[j] += weight * (x[j] - origin[j]) if is_known else 0.0
                counts[j] += weight if is_known else 0.0
        else:
            for j in range(n_features):
                totals[j] += weight * (x[j] - origin[j])
            totals[n_features] += weight
