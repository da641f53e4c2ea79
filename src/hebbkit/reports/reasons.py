"""In words: what was done to the columns, what sets a cluster apart, and why a row is unusual."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.words import counted, some
from hebbkit.maps.preprocessing import Preprocessing
from hebbkit.maps.profiles import Profile, in_own_units, weighed
from hebbkit.maps.trained import TrainedMap
from hebbkit.reports.digest import Digest
from hebbkit.tables import scaling
from hebbkit.tables.columns import ENCODED, Columns
from hebbkit.tables.roles import LEARNED

MOST_REASONS = 3

_SURE = 0.8  # A number of clusters with less support than this is uncertain.
_STABLE = 0.75
_NOTABLE = 0.2  # A cluster's mean is worth a mention from this many deviations out.
_EXTREME = 1.9  # A value is so from this many. A rare "yes" lies just under 2 out.
_RARE = 0.05  # It must also be rare: less than this share of the rows come near it.
_MINOR = 0.4  # A reason that is smaller than this share of the first is left out.
_SCALES = {
    "auto": "scaled automatically",
    "standard": "standardised",
    "robust": "scaled by their quartiles",
    "none": "unscaled",
}
_TRAITS = {
    scaling.TWO_VALUED: "Two-valued, so scaled by half their range",
    scaling.WILD: "Wild values, kept from setting the scale",
}


def number(value: float) -> str:
    """Write a number to three or four digits, with an exponent only if it is huge or tiny."""
    if 999.5 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{4 if abs(value) >= 10 else 3}g}"


def share(value: float | None) -> str:
    """Write a measure from 0 to 1, which may be unknown."""
    return "" if value is None or value != value else f"{value:.2f}"


def verdict(best_cuts: pl.DataFrame, count: int, stability: pl.Series | None, asking: str) -> str:
    """Say how far so many clusters can be trusted. `asking` is how to ask for a number, with {}."""
    (best, support), *others = best_cuts.rows()
    rivals = " or ".join(str(rival) for rival, _ in others[:2] if rival > 1)
    if best == count == 1:
        return (
            f"The rows show no {'clear ' * (support < _SURE)}separate groups, so they are one "
            f"cluster. To divide them into segments anyway, ask for a number: {asking.format(5)}."
        )
    if best == 1:
        said = "The rows show no separate groups, so these clusters are segments of one cloud."
    elif best != count:
        said = f"The rows themselves suggest {best} clusters."
    elif support >= _SURE:
        said = f"The rows clearly suggest {count} clusters."
    elif rivals:
        said = f"The number of clusters is uncertain: also try {asking.format(rivals)}."
    else:
        said = "The number of clusters is uncertain: the rows may be one cloud."
    if stability is not None and (shaky := int((stability < _STABLE).sum())):
        said += (
            f" Of the {count}, {shaky} {'are' if shaky > 1 else 'is'} unstable under resampling."
        )
    return said


def cluster_descriptions(profile: pl.DataFrame, uneven: Collection[str]) -> list[dict[str, Any]]:
    """Give each cluster that has rows, its size, and the few features that most set it apart.

    Those that are `uneven` are marked, since a few of their values may have drawn the mean away.
    """
    clusters = profile.filter(pl.col("rows") > 0).unique("cluster", maintain_order=True)
    notable = profile.filter(weighed() >= _NOTABLE)
    leading = notable.group_by("cluster", maintain_order=True).head(MOST_REASONS)
    leading = leading.with_columns(uneven=pl.col("feature").is_in(list(uneven)))
    features = leading.rows_by_key("cluster", named=True)
    return [
        {"cluster": cluster, "rows": rows, "features": features.get(cluster, [])}
        for cluster, rows in clusters.select("cluster", "rows").rows()
    ]


def column_notes(columns: Columns, scale: str) -> list[str]:
    """Say what was done with each column."""
    learned = counted(len(columns.names), "column")
    notes = [f"Learned from {learned}, {_SCALES[scale]}: {some(columns.names)}"]
    listed = {
        "Units": [f"{name} ({unit})" for name, unit in columns.units.items() if unit],
        "Skewed, so put on a log-like scale (arcsinh)": list(columns.cofactors),
    }
    for trait, done in _TRAITS.items():
        listed[done] = [name for name, traits in columns.traits.items() if trait in traits]
    for name, kind in columns.transforms.items():
        listed.setdefault(f"Transformed ({kind})", []).append(name)
    for name, role in columns.roles.items():
        if role != LEARNED:
            done = "Encoded as categories" if role == ENCODED else f"Carried along ({role})"
            listed.setdefault(done, []).append(name)
    return notes + [f"{done}: {some(names)}" for done, names in listed.items() if names]


def missing_notes(columns: Columns, found: Digest) -> list[str]:
    """Say which cells and rows the map could not use."""
    notes = []
    for code in sorted({code for code, _ in found.coded}):
        cells = {name: found.coded[code, name] for name in columns.names}
        listed = [f"{name} ({count:,})" for name, count in cells.items() if count]
        notes.append(f"Treated {code:.10g} as missing: {some(listed)}")
    if found.missing.any():
        pairs = zip(columns.sources, found.missing, strict=True)
        counts = {name: count - found.unseen.get(name, Counter()).total() for name, count in pairs}
        if listed := [f"{name} ({count:,})" for name, count in counts.items() if count]:
            notes.append(f"Missing cells, left out of distances: {some(listed)}")
    for name, unseen in found.unseen.items():
        categories = some([repr(category) for category, _ in unseen.most_common() if category])
        notes.append(
            f"Categories of {name} that the model has not seen, left out of distances in "
            f"{counted(unseen.total(), 'row')}: {categories}"
        )
    if unplaced := int(found.fit.n_rows - found.fit.hits.sum()):
        verbs = (
            "has no usable value, and gets" if unplaced == 1 else "have no usable value, and get"
        )
        notes.append(f"{counted(unplaced, 'row')} {verbs} unit -1.")
    return notes


def row_reasons(
    trained: TrainedMap,
    preprocessing: Preprocessing,
    profile: Profile,
    rows: Array,
    residuals: Array,
    names: list[str],
) -> list[list[str]]:
    """Say why each of some scaled rows is unusual, given what the map does not explain of it.

    A value that is extreme for its column is what an analyst sees first, even if a unit has come to
    sit on it. Any other value is unusual only for a row that is otherwise like this one.
    """
    space = trained.space
    centre = profile.centre
    spreads = profile.spreads(preprocessing)
    offsets = np.nan_to_num(rows - centre)
    units, residuals = _similar_units(trained, rows, residuals)
    values = in_own_units(preprocessing, rows, spreads)
    usual = in_own_units(preprocessing, centre[None], spreads)[0]
    alike = in_own_units(preprocessing, trained.codebook[units], spreads)
    shares = trained.unit_weights / trained.unit_weights.sum()
    found = []
    for row, (offset, residual) in enumerate(zip(offsets, residuals, strict=True)):
        # Under an angular metric only proportions count, so no value is extreme by itself.
        is_extreme = (np.abs(offset) >= _EXTREME * spreads) & (not space.angular)
        far = np.flatnonzero(is_extreme)
        near = (trained.codebook[:, far] - centre[far]) / offset[far] > 0.75
        is_extreme[far] = shares @ near < _RARE
        gaps = np.where(is_extreme, offset * space.factors, residual)
        sizes = np.maximum(np.abs(gaps), np.abs(residual))
        reasons = []
        for feature in np.argsort(-sizes, kind="stable")[:MOST_REASONS]:
            if sizes[feature] <= _MINOR * sizes.max():
                break
            way = "high" if gaps[feature] > 0 else "low"
            value = f"{names[feature]} {number(values[row, feature])}"
            if is_extreme[feature]:
                reasons.append(f"{value} is {way} (usually {number(usual[feature])})")
            elif space.angular:
                reasons.append(f"{value} is {way} beside the row's other values")
            else:
                usually = number(alike[row, feature])
                reasons.append(f"{value} is {way} for similar rows (usually {usually})")
        found.append(reasons)
    return found


def _similar_units(trained: TrainedMap, rows: Array, residuals: Array) -> tuple[Array, Array]:
    """For each row, the unit that it differs from in the fewest ways, and those differences.

    The nearest unit may lie between two groups, and so spread one odd value's blame over all the
    features. Absolute differences keep it in one place. No unit is taken that is nearer than the
    one behind the `residuals`, since that would be as unusual as the row.
    """
    points = trained.space.embed(trained.codebook, 0)
    units = []
    differences = []
    for row, residual in zip(trained.space.embed(rows), np.nan_to_num(residuals), strict=True):
        gaps = np.nan_to_num(row - points, copy=False)
        size = np.abs(residual).max() or 1.0
        with np.errstate(over="ignore"):
            lengths = np.linalg.norm(gaps / size, axis=1)
        is_too_near = lengths < 0.999 * np.linalg.norm(residual / size)
        units.append(np.lexsort((np.abs(gaps).sum(axis=1), is_too_near))[0])
        differences.append(gaps[units[-1]].copy())
    return np.array(units), np.array(differences)
