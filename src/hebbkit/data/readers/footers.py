"""Where a table ends: totals and footnotes below it are not rows."""

import re
from collections.abc import Sequence

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.data.numbers import kinds, numbers_in
from hebbkit.data.readers.layout import Record, is_set_apart
from hebbkit.data.table import Table

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totaal|totale|合计|合計)\W*(\(.*\))?")
_SUMMARY = re.compile(r"(?i)(mean|average|avg|median|overall|insgesamt)\W*|(.*\W|sub)?total(\W.*)?")
_STATISTIC = re.compile(
    r"(?i)(mean|average|avg|median|s\.?[de]m?|std?\.? ?(dev\w*)?|cv|min\w*|max\w*|count|n)\W*"
)
_FOOTNOTE = re.compile(r"(?i)\s*((sources?|notes?)\s*:|([#*†©]|\d\))\s|\*\w.* |\(\d+ rows)")
_LONGEST_SUMMARY = 6
_LABEL_COLUMNS = 3
_SUMMED_COLUMNS = 30
_LEAST_SUMMED_ROWS = 4


def find_footer(
    tail: Sequence[Record], width: int, source: str, given: int | None
) -> tuple[int, tuple[str, ...]]:
    """How many of a file's last records are not rows of its table, and a note if any are."""
    count = _footer_length(tail, width) if given is None else given
    if count >= len(tail):
        raise InputError(f"{source} has no rows above its last {count}.")
    if given is None:
        above = tail[: len(tail) - count]
        rows = [row._replace(cells=row.cells[:width]) for row in above if row.fits(width)]
        _require_no_summary(rows, width, source, count)
    if not count:
        return 0, ()
    first = tail[-count]
    which = f"line {first.line}" if count == 1 else f"{count} rows from line {first.line} on"
    return count, (f"Skipped {which} ({first.filled[0][:30]!r}); --footer 0 keeps all.",)


def column_sums(table: Table) -> Array:
    """The sums of the first columns, for `require_no_sums`."""
    return np.array([table.reading(name).values.sum() for name in table.names[:_SUMMED_COLUMNS]])


def require_no_sums(last: Table, sums: Array, n_rows: int) -> None:
    """Refuse a last row that holds the sums of the others, though no label says so.

    `last` is a table that ends with that row, and `sums` are those of all `n_rows` rows.
    """
    values = [last.reading(name).values[-1] for name in last.names[:_SUMMED_COLUMNS]]
    matches = _sums_matched(np.array(values, float), sums / 2)
    if n_rows > _LEAST_SUMMED_ROWS and matches > (n_rows < 20):  # Few rows add up by chance.
        raise InputError(
            f"{last.where(len(last) - 1)} holds the sums of the rows above it. "
            f"Leave it out with --footer 1, or keep it with --footer 0."
        )


def _footer_length(tail: Sequence[Record], width: int) -> int:
    """The footer starts at the first of the doubtful last records that is evidently no row."""
    labels = [record.filled[0] if record.filled else "" for record in tail]
    are_text = [kind == "text" for kind in kinds(labels)]
    first_column = kinds([record.cells[0] for record in tail])
    is_numbered = first_column.count("number") > first_column.count("text")
    start = len(tail)
    for place in range(len(tail) - 1, 0, -1):
        record, label = tail[place], labels[place]
        if not (are_text[place] or _FOOTNOTE.match(label)) or labels.count(label) > 1:
            break
        is_phrase = record.filled == [record.cells[0].strip()] and width > 1
        is_short = len(record.cells) < width
        has_numbers = "number" in kinds(record.filled[:_SUMMED_COLUMNS])
        is_footnote = _FOOTNOTE.match(label) and not (record.fits(width) and has_numbers)
        if is_footnote or (_TOTAL.fullmatch(label) and place > 1 and width > 1):
            start = place
        elif is_phrase or is_short:
            # One word alone may be a row that was cut short, or whose values are missing.
            is_sentence = is_phrase and (is_short or is_numbered) and not label.isalnum()
            start = place if is_sentence or is_set_apart(tail, place) else start
        elif not _STATISTIC.fullmatch(label):
            break
    return len(tail) - start


def _require_no_summary(rows: Sequence[Record], width: int, source: str, skipped: int) -> None:
    """Refuse last rows that may summarise the others, and subtotals among them."""
    if width == 1 or len(rows) < 3:
        return
    cells = np.array([[c.strip() for c in row.cells[:_SUMMED_COLUMNS]] for row in rows], object)
    is_summary = np.vectorize(lambda cell: bool(_SUMMARY.fullmatch(cell)), [bool])
    is_labelled = is_summary(cells[:, :_LABEL_COLUMNS])
    if not is_labelled.any():
        return
    values = numbers_in(cells)
    places = np.flatnonzero(is_labelled.any(axis=1)).tolist()
    for before, place, after in zip([-1, *places], places, [*places[1:], None], strict=False):
        label = cells[place, is_labelled[place].argmax()]
        where = f"{source}, line {rows[place].line} ({label!r})"
        if place > max(1, len(rows) - _LONGEST_SUMMARY) and (cells == label).sum() == 1:
            raise InputError(
                f"{where} could be a row, or a summary of the rows. Leave it out with --footer "
                f"{len(rows) - place + skipped}, or keep it with --footer {skipped}."
            )
        for run in (values[before + 1 : place], values[place + 1 : after]):
            if len(run) > 1 and _sums_matched(values[place], np.nansum(run, axis=0)):
                raise InputError(
                    f"{where} holds the sums of the rows beside it. Remove such rows, or keep them "
                    f"with --footer {skipped}."
                )


def _sums_matched(row: Array, sums: Array) -> int:
    """How many of a row's numbers equal the sums, if most do. Zeros and ones prove nothing."""
    telling = np.isfinite(row) & np.isfinite(sums) & (np.abs(row) > 1)
    count = int(np.isclose(row[telling], sums[telling], rtol=2e-4).sum())
    return count if 2 * count > telling.sum() else 0
