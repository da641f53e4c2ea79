import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbkit as hk

OF_TABLES = {
    "check_n_features_in_after_fitting": "a table of another width is refused in other words",
    "check_dtype_object": "a cell that is not a number is a ValueError that names it",
}
OF_DETECTORS = {"check_estimators_nan_inf": "the refusal calls a NaN a missing value"}
OF_MAPS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "the scaling and the start ignore weights"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [hk.TableMap(), hk.TableFeatures(hk.HebbianPCA(1, random_state=0))],
    expected_failed_checks=lambda model: (
        OF_TABLES | (OF_MAPS if isinstance(model, hk.SOM) else OF_DETECTORS)
    ),
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        {
            "sample_id": rng.permutation(60) + 1000,
            "kg": rng.normal(70, 10, 60),
            "name": [f"n{i}" for i in range(60)],
            "mm": rng.normal(1700, 90, 60),
            "lab": 4,
            "when": pd.date_range("2024-01-01", periods=60),
        }
    )


def test_roles(frame):
    frame = frame.assign(n=range(60), zip="00731", som_unit=frame.kg, gone=None)
    assert hk.TableMap().fit(frame).roles_ == {
        "sample_id": "identifier",
        "kg": "learned",
        "name": "text",
        "mm": "learned",
        "lab": "constant",
        "when": "date",
        "n": "row number",
        "zip": "identifier",
        "som_unit": "earlier result",
        "gone": "empty",
    }
    assert hk.TableMap(columns=["KG", "sample_id"]).fit(frame).columns_ == ["sample_id", "kg"]
    assert hk.TableMap(exclude="mm").fit(frame).columns_ == ["kg"]
    with pytest.raises(hk.InputError, match="Did you mean 'name'"):
        hk.TableMap(exclude=["nam"]).fit(frame)


def test_scaling_is_applied_everywhere_and_survives_saving(rng, tmp_path):
    X = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4))
    plain, moved = (hk.TableMap((5, 6), random_state=0).fit(rows) for rows in (X, 1000 * X + 50))
    hk.save(moved, tmp_path / "model")
    for model in (moved, hk.load(tmp_path / "model")):
        np.testing.assert_array_equal(model.predict(1000 * X + 50), plain.labels_)
        assert model.topographic_error(1000 * X + 50) == plain.topographic_error(X)
        np.testing.assert_allclose(model.prototypes_, 1000 * plain.prototypes_ + 50)
    np.testing.assert_allclose(
        [plain.table_.offset, plain.table_.scale], [X.mean(axis=0), X.std(axis=0)]
    )


def test_columns_match_by_name_and_unnamed_ones_by_position(frame):
    model = hk.TableMap(random_state=0).fit(frame)
    forms = [
        frame.iloc[:, ::-1],
        pl.DataFrame({"MM ": frame.mm.to_numpy(), "extra": range(60), "kg": frame.kg.to_numpy()}),
        frame[["kg", "mm"]].to_numpy(),
        frame.to_numpy(),
    ]
    for form in forms:
        np.testing.assert_array_equal(model.predict(form), model.labels_)
    with pytest.raises(hk.InputError, match="no column 'mm'"):
        model.predict(frame[["kg"]])
    with pytest.raises(hk.InputError, match="has 3 columns"):
        model.predict(np.ones((2, 3)))


@pytest.mark.parametrize("make", [np.array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("width", [1, 3])
def test_input_is_not_modified(make, width, rng):
    X = rng.normal(5, 2, (50, width))
    given = make(X.copy())
    hk.TableMap().fit(given).predict(given)
    np.testing.assert_array_equal(given, X)


def test_result_tables_lose_no_column(frame):
    frame = frame.assign(som_unit="old")
    model = hk.TableMap((3, 4), random_state=0).fit(frame)
    rows, units = model.row_table(frame), model.unit_table()
    assert rows["som_unit_2"].to_list() == ["old"] * 60
    assert (rows["som_row"] * 4 + rows["som_column"]).to_list() == model.labels_.tolist()
    assert units["som_hits"].sum() == 60
    assert frame.mm.min() < units["mm"].min() < units["mm"].max() < frame.mm.max()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": ["x", "y"]}, "no numeric column"),
        ({"a": [1.5, np.inf, 2.0]}, "row 1 .*infinite"),
        ({"a": ["1.5", "2.O", "3"]}, "'2.O' is not a number"),
        ({"a": []}, "no rows"),
    ],
)
def test_unusable_tables(table, message):
    with pytest.raises(hk.InputError, match=message):
        hk.TableMap().fit(table)


@pytest.mark.parametrize("transform", ["log", "log1p", "arcsinh"])
@pytest.mark.parametrize("scale", ["standard", "robust"])
def test_transforms_categories_and_imputation_in_original_units(transform, scale, rng, tmp_path):
    big = rng.random(400) < 0.5
    kg = np.where(big, 4000, 3) * rng.lognormal(0, 0.05, 400)
    table = {
        "kg": np.where(np.arange(400) < 20, np.nan, kg),
        "m": big + rng.normal(0, 0.05, 400),
        "kind": [None if 20 <= i < 40 else "elephant" if b else "cat" for i, b in enumerate(big)],
    }
    hk.save(
        hk.TableMap(
            (3, 6), encode=["kind"], transforms={"KG": transform}, scale=scale, random_state=0
        ).fit(table),
        tmp_path / "m",
    )
    model = hk.load(tmp_path / "m")
    filled = model.impute(table)
    assert model.prototype_names_ == ["kg", "m", "kind=cat", "kind=elephant"]
    np.testing.assert_array_equal(filled["kg"][20:], kg[20:])
    np.testing.assert_allclose(filled["kg"][:20], kg[:20], rtol=0.25)
    assert (filled["kind"] == "elephant").to_list() == big.tolist()


def test_a_value_without_a_log_is_named():
    with pytest.raises(hk.InputError, match=r"row 1 .*'a': 0 has no log"):
        hk.TableMap(transforms="log").fit({"a": [1.5, 0, 2]})


@pytest.mark.parametrize("in_parts", [False, True])
def test_sparse_rows_give_the_map_of_dense_ones(in_parts, rng, monkeypatch, tmp_path):
    X = sparse.random_array((400, 6), density=0.4, format="coo", rng=rng)
    wanted = hk.TableMap((3, 4), random_state=0).fit(X.toarray())
    if in_parts:
        monkeypatch.setattr("hebbkit.data.parts.MOST_HELD", 2000)
        monkeypatch.setattr("hebbkit.data.parts.PART_VALUES", 600)
    model = hk.TableMap((3, 4), random_state=0).fit(X)
    assert (model.training_parts_ is not None) == in_parts
    np.testing.assert_allclose(model.codebook_, wanted.codebook_, atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), wanted.labels_)
    assert model.partial_fit(X).hits().sum() == 800
    hk.report(model, X, tmp_path / "report.html")
    assert "400 rows and 6 features" in (tmp_path / "report.html").read_text()


def test_a_table_map_is_a_som_whose_scaling_is_fixed(frame):
    model = hk.TableMap((2, 2)).fit(frame, sample_weight="kg")
    assert isinstance(model, hk.SOM)
    assert model.columns_ == ["mm"]
    assert model.score(frame, sample_weight="kg") == model.score(frame, sample_weight=frame.kg)
    with pytest.raises(hk.InputError, match="scale has changed"):
        model.set_params(scale="none").partial_fit(frame)
