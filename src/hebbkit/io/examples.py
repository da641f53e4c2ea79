"""Example tables, from the data sets that ship with scikit-learn."""

import polars as pl
from sklearn import datasets

from hebbkit.core.checks import one_of
from hebbkit.data.table import Table

_LOADERS = {"wine": datasets.load_wine, "iris": datasets.load_iris, "digits": datasets.load_digits}


def example_table(name: str) -> Table:
    """The measurements of "wine", "iris" or "digits", with each row's class as text."""
    data = _LOADERS[one_of("example", name, _LOADERS)]()
    classes = [f"digit {c}" if name == "digits" else str(c) for c in data.target_names[data.target]]
    frame = pl.DataFrame(data.data, schema=list(data.feature_names), orient="row")
    return Table(frame.with_columns(pl.Series("class", classes)), name)
