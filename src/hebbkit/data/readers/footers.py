"""Where a table ends: totals and footnotes below it are not rows."""

import re
from collections.abc import Sequence

import numpy as np

from hebbkit.core.arrays import Array
from hebbkit.core.errors import InputError
from hebbkit.data.numbers import kinds
from hebbkit.data.readers.layout import Record, is_set_apart
from hebbkit.data.table import Table

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totaal|totale|合计|合計)\W*(\(.*\))?")
_AVERAGE = re.compile(r"(?i)(mean|average|avg|median)\W*")
_STATISTIC = re.compile(r"(?i)(s\.?d|std|st\.? ?dev|min|max|minimum|maximum|count|n)\W*")
_FOOTNOTE = re.compile(r"(?i)\s*((sources?|notes?)\s*:|[#*†©]\s|\*\w.* |\(\d+ rows)")
_SUMMED_COLUMNS = 30
_LEAST_SUMMED_ROWS = 4


def find_footer(
    tail: Sequence[Record], width: int, source: str, given: int | None
) -> tuple[int, tuple[str, ...]]:
    """How many of a file's last records are not rows of its table, and a note if any are."""
    count = _footer_length(tail, width, source) if given is None else given
    if count >= len(tail):
        raise InputError(f"{source} has no rows above its last {count}.")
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
    row = np.array(values, float)
    telling = np.isfinite(row) & np.isfinite(sums) & (np.abs(row) > 1)
    matches = np.isclose(row[telling], sums[telling] / 2, rtol=2e-4)
    if n_rows > _LEAST_SUMMED_ROWS and 2 * matches.sum() > max(len(matches), 2 * (n_rows < 20)):
        raise InputError(
            f"{last.where(len(last) - 1)} holds the sums of the rows above it. "
            f"Leave it out with --footer 1, or keep it with --footer 0."
        )


def _footer_length(tail: Sequence[Record], width: int, source: str) -> int:
    """The footer starts at the first of the doubtful last records that is evidently no row."""
    labels = [record.filled[0] if record.filled else "" for record in tail]
    are_text = [kind == "text" for kind in kinds(labels)]
    first_column = kinds([record.cells[0] for record in tail])
    is_numbered = first_column.count("number") > first_column.count("text")
    start, average = len(tail), None
    for place in range(len(tail) - 1, 0, -1):
        record, label = tail[place], labels[place]
        if not (are_text[place] or _FOOTNOTE.match(label)) or labels.count(label) > 1:
            break
        is_phrase = len(record.filled) == 1 and width > 1
        is_short = not record.fits(width)
        has_numbers = "number" in kinds(record.filled[:_SUMMED_COLUMNS])
        is_footnote = _FOOTNOTE.match(label) and (is_short or not has_numbers)
        if (_TOTAL.fullmatch(label) and place > 1 and width > 1) or is_footnote:
            start = place
        elif _AVERAGE.fullmatch(label) and has_numbers and place > 1:
            average = place
        elif is_phrase or is_short:
            # One word alone may be a row that was cut short, or whose values are missing.
            is_sentence = is_phrase and (is_short or is_numbered) and not label.isalnum()
            start = place if is_sentence or is_set_apart(tail, place) else start
        elif not _STATISTIC.fullmatch(label):
            break
    if average is not None and average < start:
        raise InputError(
            f"{source}, line {tail[average].line} ({labels[average]!r}) could be a row, or a "
            f"summary of the rows. Leave it out with --footer {len(tail) - average}, or keep it "
            f"with --footer {len(tail) - start}."
        )
    return len(tail) - start
