from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import hebbkit as hk
from hebbkit.cli import main
from tests.reports.pages import customers


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """The results of `hebbkit map` on a table of customers."""
    folder = tmp_path_factory.mktemp("shop")
    customers(np.random.default_rng(0)).write_csv(folder / "shop.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["map", str(folder / "shop.csv"), "--out", str(folder)])
    return SimpleNamespace(
        folder=folder,
        report=folder / "report.html",
        model=hk.load(folder / "model.safetensors"),
        text=pl.read_csv(folder / "rows.csv", infer_schema=False),
        rows=pl.read_csv(folder / "rows.csv", null_values={"visits": "-9999.0"}),
    )
