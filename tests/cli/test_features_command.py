from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import hebbkit as hk
from hebbkit.io.examples import example_table


def test_components_of_a_table_and_apply(hebbkit):
    cells = example_table("wine").cells
    cells.write_csv("wine.csv")
    assert "36.2%, 19.2%" in hebbkit("features wine.csv -n 3")
    rows = pl.read_csv("wine-features/rows.csv")
    exact = PCA(3).fit_transform(scale(cells.drop("class").to_numpy()))
    np.testing.assert_allclose(np.abs(rows[:, -3:].to_numpy()), np.abs(exact), atol=0.01)
    hebbkit("apply wine-features/model.safetensors wine.csv")
    assert pl.read_csv("wine-rows.csv").equals(rows)
    assert "n_features=13" in hebbkit("features wine.csv -n 14", 1)


@pytest.mark.parametrize(
    ("rule", "message"),
    [("k-winners", "15.748 bits"), ("infomax", "Information"), ("competitive", "Wrote")],
)
def test_codes(hebbkit, rule, message):
    np.save("bars.npy", hk.patterns.bars())
    assert message in hebbkit(f"features bars.npy --rule {rule} -n 10 --image 5x5")
    assert Path("bars-features/features.png").exists()
