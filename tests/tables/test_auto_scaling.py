"""The default scaling, which no few cells can capture, and no-data codes."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.tables.columns import Columns, table_parts


def learned(X, part_size=None, **options):
    parts = table_parts(X) if part_size is None else Parts.of(X, part_size)
    return Columns.learn(parts, None, None, "auto", **options)[0]


def agreement(truth, rows):
    found = KMeans(truth.max() + 1, n_init=4, random_state=0).fit_predict(rows)
    return adjusted_rand_score(truth, found)


@pytest.fixture
def groups(rng):
    truth = np.arange(6000) % 6
    return 20 + 8 * np.eye(6)[truth] + rng.normal(size=(6000, 6)), truth


def test_columns_with_no_far_values_are_standardised(rng):
    X = rng.uniform([5, -1e3], [6, 1e3], (500, 2))
    assert_allclose(learned(X).matrix(X), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-7)


def test_six_wild_rows_leave_the_scale_alone_and_top_the_anomalies(groups):
    X, truth = groups
    clean = learned(X)
    X[:6] *= 30
    model = hk.TableMap(random_state=0).fit(X)
    assert_allclose(model.table_.scale, clean.scale, rtol=0.01)
    assert set(np.argsort(model.anomaly_score(X))[-6:]) == set(range(6))
    assert agreement(truth, model.table_.matrix(X)) > 0.99
    assert set(model.scaling_table()["notes"]) == {"wild values"}


@pytest.mark.parametrize("wild", [1e3, -1e6, 1e200])
def test_three_wild_cells_in_a_hundred_do_not_flatten_a_column(rng, wild):
    x = rng.normal(50, 5, (4000, 1))
    x[:120] = wild * rng.uniform(1, 2, (120, 1))
    columns = learned(x)
    assert not columns.cofactors
    assert 0.8 < columns.matrix(x)[120:].std() < 1


@pytest.mark.parametrize("width", [5, 20])
@pytest.mark.parametrize("cell", [-9999, 123456])
def test_one_wild_cell_hides_no_later_anomaly(rng, width, cell):
    X = rng.normal(50, 5, (3000, width))
    X[7, 0] = cell
    model = hk.TableMap(random_state=0).fit(X)
    new = rng.normal(50, 5, (500, width))
    new[:, 0] = rng.choice([0, 100], 500)
    assert (model.anomaly_score(new) > model.anomaly_threshold()).all()


@pytest.mark.parametrize("zeros", [0, 0.7])
def test_skewed_amounts_cluster_as_if_logged(rng, zeros):
    truth = np.arange(2000) % 4
    X = np.exp(rng.normal(4, 1, (4, 6))[truth] + rng.normal(0, 0.5, (2000, 6)))
    X[:, 0] *= rng.random(2000) >= zeros * (truth < 2)
    columns = learned(X)
    logged = np.log1p(X)
    by_hand = agreement(truth, logged / logged.std(axis=0))
    assert "x0" in columns.cofactors
    assert agreement(truth, columns.matrix(X)) > by_hand - 0.05
    assert by_hand > agreement(truth, X / X.std(axis=0)) + 0.1


def test_only_evidently_skewed_amounts_are_bent_and_the_users_transform_wins(rng):
    table = {
        "amount": rng.lognormal(3, 1, 2000),
        "own": rng.lognormal(3, 1, 2000),
        "uniform": rng.random(2000),
        "signed": rng.standard_t(2, 2000),
        "rating": rng.choice([1, 2, 3, 4, 5], 2000, p=[0.7, 0.15, 0.05, 0.05, 0.05]),
        "unequal groups": rng.normal(4, 1, 2000) + 12 * (rng.random(2000) < 0.15),
    }
    found = hk.TableMap((2, 2), transforms={"own": "log"}).fit(table).scaling_table()
    assert found["transform"].to_list() == ["arcsinh", "log", None, None, None, None]
    assert found["notes"][:2].to_list() == ["skewed", ""]
    assert not learned(load_iris().data).cofactors  # Its groups widen with their level.


def test_rare_flags_take_over_neither_segments_nor_anomalies(rng):
    flags = rng.random((5000, 3)) < 0.01
    X = np.c_[rng.normal(size=(5000, 6)), flags * [1, 1, 40]]
    model = hk.TableMap(n_clusters=5, random_state=0).fit(X)
    assert_array_equal(model.table_.scale[6:], [0.5, 0.5, 20])
    flagged = flags.any(axis=1)
    assert model.summarise(X, flagged * 1.0, by="cluster").max() < 0.2
    assert flags[np.argsort(model.anomaly_score(X))[-50:]].sum(axis=0).max() < 10


def test_a_mostly_constant_column_is_scaled_by_its_usual_step(rng):
    x = np.zeros((200_000, 1))
    x[rng.choice(len(x), 9, replace=False), 0] = [2, 2, 3, 4, 4, 4, 5, 6, 1e7]
    assert learned(x).scale == learned(x, 50_000).scale == 2


@pytest.mark.parametrize("code", [-9999, -999, -99, 9999, 999, 1e20, -32768, -999.9, 9.96921e36])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_evident_code_is_missing_at_fit_and_afterwards(rng, code, dtype):
    X = rng.normal(10, 5, (300, 2)).astype(dtype)
    X[3, 0] = code
    columns = learned(X)
    assert columns.no_data.seen == {"x0": [code]}
    assert np.argwhere(np.isnan(columns.matrix(X))).tolist() == [[3, 0]]
    assert np.isnan(columns.matrix(X[3:4, ::-1].astype(float))[0, 1])


def test_codes_give_the_map_that_gaps_give(groups, rng):
    X, _ = groups
    X[:6] *= -3000  # A few wild values beyond the code do not hide it.
    gaps = rng.random(X.shape) < 0.02
    coded = hk.TableMap((5, 5), random_state=0).fit(np.where(gaps, -9999, X))
    blank = hk.TableMap((5, 5), random_state=0).fit(np.where(gaps, np.nan, X))
    assert_array_equal(coded.codebook_, blank.codebook_)
    assert coded.impute(np.where(gaps, -9999, X)).equals(blank.impute(np.where(gaps, np.nan, X)))


def test_a_number_that_could_be_real_stays(rng):
    table = {
        "price": np.r_[999, 999, rng.uniform(5, 300, 498)],
        "skewed": np.r_[9999, rng.lognormal(5, 1.5, 499)],
        "balance": np.r_[-99, -999, rng.normal(0, 400, 498)],
        "plan": rng.choice([99, 999, 499], 500),
        "fee": rng.choice([0, 999], 500, p=[0.9, 0.1]),
        "offset": 1e9 + rng.normal(size=500),
    }
    columns = learned(table)
    assert not columns.no_data.seen
    assert not np.isnan(columns.matrix(table)).any()
    assert columns.scale[-1] == pytest.approx(table["offset"].std(), rel=0.02)


@pytest.mark.parametrize("scale", ["auto", "standard", "robust", "none"])
def test_named_codes_are_missing_under_any_scale(rng, tmp_path, scale):
    X = rng.uniform(1, 9, (200, 2))
    gaps = rng.random(X.shape) < 0.1
    coded = np.where(gaps, [0, -1], X)
    options = {"scale": scale, "transforms": "log", "random_state": 0}
    hk.save(hk.TableMap(missing_values=[0, -1], **options).fit(coded), tmp_path / "m")
    model = hk.load(tmp_path / "m")
    blank = hk.TableMap(**options).fit(np.where(gaps, np.nan, X))
    assert_array_equal(model.codebook_, blank.codebook_)
    assert_array_equal(model.predict(coded), blank.labels_)


def test_other_scales_take_every_number_as_it_is(rng):
    x = np.r_[-9999, rng.normal(size=99)][:, None]
    assert hk.TableMap(scale="standard").fit(x).table_.scale == pytest.approx(x.std())


def test_mistakes_with_codes_are_named(rng):
    with pytest.raises(hk.InputError, match="missing_values must be a finite number"):
        hk.TableMap(missing_values=["n/a"]).fit([[1], [2]])
    with pytest.raises(hk.InputError, match=r"row 0 .*'x0': -9999 stands for a missing value"):
        hk.TableFeatures(scale="auto").fit(np.r_[[[-9999, 1]], rng.random((50, 2))])


def test_the_command_says_what_it_did_in_a_few_lines(hebbkit, rng):
    table = {f"q{n}": rng.lognormal(0, 1, 400) for n in range(300)}
    table["depth"] = np.r_[-9999, -9999, 77, rng.normal(5, 1, 397)]
    table["member"] = (np.arange(400) < 4) * 1
    table["kg"] = np.r_[7000, rng.normal(70, 9, 399)]
    pl.DataFrame(table).write_csv("t.csv")
    said = hebbkit("map t.csv --shape 3x3 --missing 77,-1 --out m").splitlines()
    assert "Skewed, so put on a log-like scale (arcsinh): q0, q1, " in said[2]
    assert "Two-valued, so scaled by half their range: member" in said
    assert any(line.startswith("Wild values") and line.endswith("kg") for line in said)
    assert {"Treated -9999 as missing: depth (2)", "Treated 77 as missing: depth (1)"} < set(said)
    assert len(said) < 15
    assert "Treated -9999 as missing: depth (2)" in hebbkit("apply m/model.safetensors t.csv")
    assert "--missing takes numbers" in hebbkit("map t.csv --missing none", 1)


KINDS = {
    "gaussian": lambda rng, n: rng.normal(3, 1, n),
    "log-normal": lambda rng, n: rng.lognormal(0, 1.5, n),
    "zero-inflated": lambda rng, n: rng.lognormal(0, 1, n) * (rng.random(n) < 0.3),
    "flag": lambda rng, n: (np.arange(n) % 50 == 0) * 1.0,
    "counts": lambda rng, n: rng.permutation(np.r_[0, 1, rng.poisson(3, n - 2)]),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "wild": lambda rng, n: rng.normal(3, 1, n) * np.where(rng.random(n) < 0.03, 1e9, 1),
}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(40, 1500), st.sampled_from([1e-100, 1e-3, 1.0, 1e100]))
def test_scaling_is_invertible_and_the_same_in_parts_and_in_any_order(seed, n, unit):
    rng = np.random.default_rng(seed)
    X = np.transpose([make(rng, n) for make in KINDS.values()]) * unit
    whole = learned(X)
    assert_allclose(whole.restore(whole.matrix(X)), X, rtol=1e-9, atol=1e-9 * unit)
    parts = learned(rng.permutation(X), 1 + n // rng.integers(1, 6))
    assert_array_equal(parts.matrix(X), whole.matrix(X))


@pytest.mark.parametrize("part_size", [1000, 25_000])
def test_long_sorted_parts_give_nearly_the_scaling_of_the_whole(rng, part_size):
    X = np.transpose([make(rng, 60_000) for make in KINDS.values()])
    X[5, 0] = -9999
    whole = learned(X)
    parts = learned(np.sort(X, axis=0), part_size)
    assert parts.no_data.seen == whole.no_data.seen == {"x0": [-9999]}
    assert parts.cofactors.keys() == whole.cofactors.keys()
    assert_allclose(parts.matrix(X), whole.matrix(X), rtol=0.04, atol=0.05)
