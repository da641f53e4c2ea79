"""Example tables, from the data sets that ship with scikit-learn.

Their files are read directly, since importing their loaders takes longer than mapping them does.
"""

from importlib import resources
from typing import NamedTuple

import numpy as np
import polars as pl

from hebbkit.core.checks import one_of
from hebbkit.data.table import Table


class _Example(NamedTuple):
    file: str
    header_lines: int
    features: list[str]
    classes: list[str]


_EXAMPLES = {
    "wine": _Example(
        "wine_data.csv",
        1,
        [
            "alcohol",
            "malic_acid",
            "ash",
            "alcalinity_of_ash",
            "magnesium",
            "total_phenols",
            "flavanoids",
            "nonflavanoid_phenols",
            "proanthocyanins",
            "color_intensity",
            "hue",
            "od280/od315_of_diluted_wines",
            "proline",
        ],
        [f"class_{number}" for number in range(3)],
    ),
    "iris": _Example(
        "iris.csv",
        1,
        [f"{part} {size} (cm)" for part in ("sepal", "petal") for size in ("length", "width")],
        ["setosa", "versicolor", "virginica"],
    ),
    "digits": _Example(
        "digits.csv.gz",
        0,
        [f"pixel_{row}_{column}" for row in range(8) for column in range(8)],
        [f"digit {number}" for number in range(10)],
    ),
}


def example_table(name: str) -> Table:
    """The measurements of "wine", "iris" or "digits", with each row's class as text."""
    example = _EXAMPLES[one_of("example", name, _EXAMPLES)]
    with resources.as_file(resources.files("sklearn") / "datasets" / "data" / example.file) as path:
        rows = np.loadtxt(path, delimiter=",", skiprows=example.header_lines)
    frame = pl.DataFrame(rows[:, :-1], schema=example.features, orient="row")
    classes = pl.Series("class", [example.classes[int(number)] for number in rows[:, -1]])
    return Table(frame.with_columns(classes), name)
