"""The held rows as the page reads them, column by column."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hebbkit.core.arrays import Array
from hebbkit.core.threads import parallel_map, thread_count
from hebbkit.data.names import unique_names
from hebbkit.data.table import Table
from hebbkit.reports.cells import Cells
from hebbkit.reports.held import HeldRows
from hebbkit.reports.packing import enough_decimals, pack_numbers, pack_texts, packed_size
from hebbkit.tables import categories
from hebbkit.tables.columns import ENCODED, Columns
from hebbkit.tables.roles import LEARNED, RESULT_PREFIX

MOST_CHARACTERS = 17_000_000
"""Numbers are rounded if they would take more of the page than this."""

_RESULTS = ("unit", "row", "column", "x", "y", "cluster", "distance", "anomaly")
_MOST_NUMBERED_CLASSES = 12
_MOST_NAMING = 2


def sheet(held: HeldRows, columns: Columns, labels: Collection[str]) -> dict[str, Any]:
    """Pack the rows. Columns among the `labels` are categories, whatever they hold."""
    levels = {held.sources[name]: own for name, own in columns.categories.items()}
    rounded = _rounded(held)
    headers = unique_names([*(RESULT_PREFIX + result for result in _RESULTS), *held.columns])

    def packed(name: str) -> dict[str, Any]:
        cells = held.columns[name]
        role = held.roles.get(name, "new")
        about = {"name": name, "role": role}
        if name in rounded:
            assert cells.values is not None
            values = np.round(cells.values.astype(float), rounded[name])
            return about | {"rounded": rounded[name]} | _quantity(Cells(values, cells.text))
        if cells.values is None or (role != LEARNED and (name in labels or _are_classes(cells))):
            return about | _words(cells.written(), levels.get(name), name in labels)
        return about | _quantity(cells)

    spread = partial(parallel_map, threads=thread_count())
    return {
        "columns": spread(packed, list(held.columns)),
        "headers": headers[len(_RESULTS) :],
        "results": dict(
            zip(held.results, spread(pack_numbers, [*held.results.values()]), strict=True)
        ),
        "steps": pack_numbers(np.diff(held.numbers, prepend=-1)),
    }


def naming_columns(held: HeldRows) -> list[str]:
    """The columns that best say which row is which: the most distinct, and then the shortest."""
    merits = {}
    for name, cells in held.columns.items():
        if cells.values is None and held.roles.get(name) not in ("date", ENCODED):
            probes = cells.take(np.arange(0, len(held), 1 + len(held) // 1000)).written()
            is_prose = probes.str.len_chars().fill_null(0).to_numpy().mean() > 60
            is_count = held.roles.get(name) in ("index", "row number")
            merits[name] = is_count, is_prose, -round(probes.n_unique() / len(probes), 1)
    return sorted(merits, key=merits.__getitem__)[:_MOST_NAMING]


def is_category(cells: Cells) -> bool:
    """Whether a column is text with few values, which repeat."""
    return cells.values is None and _repeat(cells.written().n_unique(), len(cells))


def _rounded(held: HeldRows) -> dict[str, int]:
    """The decimals to keep in as many of the longest columns as it takes to fit the page."""
    numbers = {name: c.values for name, c in held.columns.items() if c.values is not None}
    if 11 * len(held) * (len(numbers) + len(held.results)) <= MOST_CHARACTERS:
        return {}
    sizes = {name: packed_size(values) for name, values in numbers.items()}
    texts = (cells.text for cells in held.columns.values() if cells.text is not None)
    excess = sum(sizes.values()) + sum(map(packed_size, held.results.values())) - MOST_CHARACTERS
    excess += sum(map(_text_size, texts))
    rounded = {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        if excess <= 0:
            break
        decimals = enough_decimals(numbers[name])
        if (saving := sizes[name] - packed_size(numbers[name], decimals)) > 0.05 * sizes[name]:
            rounded[name] = decimals
            excess -= saving
    return rounded


def _text_size(text: pl.Series) -> float:
    """Estimate the characters that a column of text takes."""
    probes = text.head(2048).drop_nulls().to_list()
    return len(pack_texts(probes)) * text.count() / max(len(probes), 1)


def _are_classes(cells: Cells) -> bool:
    assert cells.values is not None
    if len(np.unique(cells.values[:1000])) > _MOST_NUMBERED_CLASSES:
        return False
    count = len(np.unique(cells.values))
    return 1 < count <= _MOST_NUMBERED_CLASSES and _repeat(count, len(cells))


def _repeat(n_values: int, n_rows: int) -> bool:
    return n_values <= min(categories.MAX_CATEGORIES, n_rows / 2)


def _quantity(cells: Cells) -> dict[str, Any]:
    assert cells.values is not None
    packed = {"values": pack_numbers(cells.values), "decimals": cells.decimals}
    if cells.text is not None and cells.text.count():
        packed |= _dictionary(*_coded(cells.text))
    return packed


def _words(text: pl.Series, levels: list[str] | None, is_label: bool) -> dict[str, Any]:
    texts, codes = _coded(text)
    packed = _dictionary(texts, codes)
    if levels is None and not (is_label or _repeat(len(texts), len(text))):
        return packed
    labels = Table(texts.to_frame("text")).labels("text")
    if levels is None:
        levels = _in_order(labels.drop_nulls().unique())
        classes = labels.cast(pl.Enum(levels)).to_physical()
    else:
        classes = categories.codes(labels, levels)
    return packed | {"classes": levels, "class_of_text": classes.cast(int).fill_null(-1).to_list()}


def _coded(text: pl.Series) -> tuple[pl.Series, Array]:
    """The different texts, and each cell's place among them, which is -1 if it is empty."""
    texts = text.drop_nulls().unique(maintain_order=True)
    if len(texts) == len(text):
        return texts, np.arange(len(text))
    return texts, text.cast(pl.Enum(texts)).to_physical().cast(int).fill_null(-1).to_numpy()


def _dictionary(texts: pl.Series, codes: Array) -> dict[str, Any]:
    """Codes of texts that seldom repeat mostly count up, so the next new one is packed as 0."""
    is_new = codes > np.maximum.accumulate(np.r_[-1, codes[:-1]])
    return {
        "texts": pack_texts(texts.to_list()),
        "codes": pack_numbers(np.where(is_new, 0, codes + 2)),
    }


def _in_order(labels: pl.Series) -> list[str]:
    """Numbers by size, and then text, in which "day 9" comes before "day 10"."""
    padded = labels.str.replace_all(r"\d+", "000000${0}").str.replace_all(r"0*(\d{7,})", "${1}")
    keys = {"number": labels.cast(float, strict=False), "padded": padded, "text": labels}
    return pl.DataFrame(keys).sort(list(keys), nulls_last=True)["text"].to_list()
