"""Categories, which match by value: 1 is 1.0, and True is TRUE, whatever stored them."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from hebbkit.data.table import loosely

MAX_CATEGORIES = 200

_WHOLE = re.compile(r"(-?\d+)[.,](?!000$)0+")  # Three zeros may be a thousand.
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+)?")


def distinct(labels: Iterable[str]) -> frozenset[str]:
    """The categories among labels. Past `MAX_CATEGORIES`, only enough to show that."""
    return frozenset(sorted(set(map(_canonical, labels)))[: MAX_CATEGORIES + 1])


def codes(labels: pl.Series, categories: Sequence[str]) -> pl.Series:
    """Each label's place among the categories, or null if it is missing or none of them."""
    exact = {category: code for code, category in enumerate(categories)}
    by_value: dict[object, int | None] = {}
    for category, code in exact.items():
        value = _value(category)
        by_value[value] = None if value in by_value else code
    found = {
        label: exact.get(label, exact.get(_canonical(label), by_value.get(_value(label))))
        for label in labels.drop_nulls().unique()
    }
    return labels.replace_strict(found, default=None, return_dtype=pl.Int32)


def _canonical(label: str) -> str:
    """One spelling for those that differ only in the program that wrote them."""
    if whole := _WHOLE.fullmatch(label):
        return whole[1]
    if moment := _MOMENT.fullmatch(label):
        return f"{moment[1]} {moment[2]}".removesuffix(" 00:00:00")
    return label.lower() if label.lower() in ("true", "false") else label


def _value(label: str) -> object:
    """What a label stands for, if no category is spelt as it is."""
    text = loosely(_canonical(label))
    text = {"true": "1", "false": "0"}.get(text, text)
    if re.fullmatch(r"[+-]?\d{1,99}", text):
        return int(text)
    is_fraction = re.fullmatch(r"[+-]?\d*[.,]\d+(e[+-]?\d+)?", text)
    return float(text.replace(",", ".")) if is_fraction else text
