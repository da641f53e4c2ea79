"""The default clusters on data whose groups are known, and what users can do with them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import hebbkit as hk
from hebbkit.core.errors import InputError

X, TRUTH = make_blobs([900, 600, 300, 100], 6, centers=12 * np.eye(4, 6), random_state=0)


def agreement(model, rows, truth):
    return adjusted_rand_score(truth, model.fit(rows).predict_cluster(rows))


@pytest.fixture
def som():
    return hk.SOM(random_state=0).fit(X)


@pytest.mark.parametrize("count", [2, 15, 20, 30, 80])
def test_clear_groups_are_counted(count):
    rows, truth = make_blobs(150 * count, 8, centers=count, cluster_std=0.6, random_state=count)
    model = hk.TableMap(random_state=0)
    assert agreement(model, rows, truth) > 0.99
    assert model.best_cuts().row(0)[0] == model.clusters_.count == count


@pytest.mark.parametrize("size", [(200, 2), (3000, 1), (3000, 2), (5000, 8), (1000, 40)], ids=str)
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_a_cloud_is_one_cluster_but_can_be_cut_into_segments(kind, size, rng):
    model = hk.SOM(random_state=0).fit(getattr(rng, kind)(size=size))
    assert model.clusters_.count == 1
    assert model.recut(5).cluster_table()["share"].min() > 0.02


def test_rounding_makes_no_groups(rng):
    assert hk.SOM(random_state=0).fit(rng.normal(0, 3, (4000, 2)).round()).clusters_.count == 1


@pytest.mark.parametrize("n_clusters", [2, None])
def test_moons_and_rings(n_clusters):
    model = hk.SOM(n_clusters=n_clusters, random_state=0)
    assert agreement(model, *make_moons(1000, noise=0.06, random_state=0)) == 1
    assert agreement(model, *make_circles(1000, noise=0.04, factor=0.5, random_state=0)) == 1


def test_overlapping_gaussians_are_parted_nearly_as_well_as_they_can_be(rng):
    truth = np.arange(4000) % 2
    rows = rng.normal(size=(4000, 2)) * [1, 2] + 3.5 * truth[:, None] * [1, 0]
    best = adjusted_rand_score(truth, rows[:, 0] > 1.75)
    assert agreement(hk.SOM(n_clusters=2, random_state=0), rows, truth) > best - 0.03


def test_digits():
    assert agreement(hk.SOM(random_state=0), *load_digits(return_X_y=True)) > 0.75


@pytest.mark.parametrize("kind", [hk.SOM, hk.TableMap])
@pytest.mark.parametrize("n_clusters", [6, None])
def test_wild_rows_are_anomalies_and_use_up_no_cluster(kind, n_clusters):
    rows, truth = make_blobs(6000, 8, centers=6, random_state=3)
    rows[:6] *= 30
    model = kind(n_clusters=n_clusters, random_state=0)
    assert agreement(model, rows, truth) > 0.99
    assert model.clusters_.count == 6
    assert set(np.argsort(-model.anomaly_score(rows))[:6]) == set(range(6))


@pytest.mark.parametrize("width", [2, 6, 30])
def test_a_rare_group_is_a_cluster_and_is_not_scored_as_normal(width, rng):
    rows = rng.normal(size=(4000, width))
    is_rare = np.arange(4000) < 25
    rows[is_rare] = rows[is_rare] / 3 + 14 * np.eye(width)[0]
    model = hk.SOM(random_state=0)
    assert agreement(model, rows, is_rare) == 1
    assert roc_auc_score(is_rare, -model.score_samples(rows)) == 1
    plain = hk.SOM(outlier_scores="plain", random_state=0).fit(rows)
    assert_array_equal(plain.score_samples(rows), -plain.assess(rows).distances)


def test_tiny_tables_tiny_maps_and_repeated_rows():
    few = make_blobs(24, 2, centers=3, cluster_std=0.5, random_state=3)
    assert agreement(hk.SOM(random_state=0), *few) == 1
    assert agreement(hk.SOM((2, 2), random_state=0), X, TRUTH) == 1
    assert agreement(hk.SOM(random_state=0), np.eye(4)[TRUTH], TRUTH) == 1
    assert hk.SOM().fit(np.ones((50, 3))).clusters_.count == 1


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"metric": "cosine"}, X),
        ({"metric": "manhattan"}, X),
        ({"algorithm": "online"}, X),
        ({"clustering": "ward"}, X),
        ({"clustering": "average"}, X),
        ({}, sparse.csr_array(X)),
        ({}, X * 1e150),
        ({}, (X * 1e-30).astype("f")),
        ({}, np.where((np.arange(6) == 5) & (X[:, 4:5] > 0), np.nan, X)),
    ],
    ids=range(9),
)
def test_every_kind_of_map_finds_the_groups(options, rows):
    model = hk.SOM(random_state=0, **options)
    assert agreement(model, rows, TRUTH) == 1
    table = model.cluster_table()
    assert table["rows"].to_list() == [900, 600, 300, 100]
    assert table["separation"].min() > 0.95
    assert table["stability"].min() > 0.99


def test_streams_and_codebooks_have_clusters_too(som):
    stream = hk.SOM((8, 8), random_state=0)
    for batch in np.array_split(np.tile(X, (4, 1)), 100):
        stream.partial_fit(batch)
    given = hk.SOM.from_codebook(som.codebook_, som.grid_.shape, n_clusters=4)
    for model in (stream, given):
        assert adjusted_rand_score(TRUTH, model.predict_cluster(X)) == 1


def test_halves_of_a_group_neither_stand_apart_nor_are_stable(som):
    table = som.recut(5).cluster_table()
    halves = ~table["rows"].is_in([900, 600, 300, 100])
    assert table.filter(halves)["separation"].max() < 0.4
    assert table.filter(halves)["stability"].max() < table.filter(~halves)["stability"].min()
    assert som.best_cuts().row(0) == (4, pytest.approx(1, abs=0.01))


def test_the_seed_and_the_order_of_rows_do_not_move_a_small_tables_segments(rng):
    base = rng.normal(size=(2000, 1))
    amounts = np.exp(base + rng.normal(size=(2000, 4)))
    rows = np.hstack([amounts, rng.poisson(2, (2000, 2)), rng.random((2000, 3)) < 0.01])
    first = hk.TableMap(n_clusters=5, random_state=0).fit(rows).predict_cluster(rows)
    second = hk.TableMap(n_clusters=5, random_state=1).fit(rows[::-1]).predict_cluster(rows)
    assert adjusted_rand_score(first, second) > 0.95


def test_names_follow_their_clusters_through_merges_recuts_and_files(som, tmp_path):
    som.name_clusters(["big", "", "third"]).name_clusters({3: "rare", "big": "large"})
    som.merge_clusters([1, "third", "rare"])
    assert som.cluster_table().select("name", "rows").rows() == [("third", 1000), ("large", 900)]
    hk.save(som, tmp_path / "m")
    loaded = hk.load(tmp_path / "m").partial_fit(X)
    assert_array_equal(loaded.unit_clusters_, som.unit_clusters_)
    assert loaded.cluster_profile(X)["name"].unique().sort().to_list() == ["large", "third"]
    assert som.set_params(n_clusters=4).cluster_names_ == ["large", "1", "2", "3"]
    assert som.set_params(n_clusters=None).cluster_names_ == ["third", "large"]
    assert som.recut().cluster_names_ == ["large", "1", "2", "3"]
    assert som.fit(X).cluster_names_ == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("name_clusters", {4: "x"}, "A cluster must"),
        ("name_clusters", {0: "x", 1: "x"}, "Two clusters would be called 'x'"),
        ("name_clusters", {0: 5}, "name must be text"),
        ("merge_clusters", [1, "x"], "No cluster is called 'x'"),
        ("merge_clusters", [1, 1], "two or more different"),
        ("recut", 0, "n_clusters must"),
        ("recut", 10**4, "n_clusters must"),
    ],
)
def test_a_mistaken_edit_changes_nothing(som, method, argument, message):
    with pytest.raises(InputError, match=message):
        getattr(som, method)(argument)
    assert som.cluster_names_ == ["0", "1", "2", "3"]


def test_the_command_recuts_names_and_merges_and_apply_writes_the_names(hebbkit, tmp_path):
    pl.DataFrame(X).write_csv("t.csv")
    assert "The rows clearly suggest 4 clusters." in hebbkit("map t.csv")
    model = "t-map/model.safetensors"
    hebbkit(["clusters", model, "--name", "0==SUM(A1)", "--name", "2=B, c", "--merge", "2,3"])
    assert "cluster B, c from 21.1% to 21.1%" in hebbkit(f"apply {model} t.csv")
    names = pl.read_csv("t-rows.csv")["som_cluster_name"]
    assert names.value_counts(sort=True)["count"].to_list() == [900, 600, 400]
    assert names[int(np.argmax(TRUTH == 3))] == "B, c"

    before = (tmp_path / model).read_bytes()
    assert "no cluster like" in hebbkit(f"clusters {model} --clusters 12", 1)
    assert "such as '0=T cells'" in hebbkit(f"clusters {model} --name x", 1)
    assert "whole number or auto" in hebbkit(f"clusters {model} --clusters few", 1)
    assert "Separation" in hebbkit(f"clusters {model}")
    hebbkit(f"clusters {model} --clusters 12 --clustering ward --out other.safetensors")
    assert (tmp_path / model).read_bytes() == before
    assert hk.load("other.safetensors").clusters_.count == 12


def test_the_command_and_the_report_say_that_a_cloud_is_one_cluster(hebbkit, rng, tmp_path):
    pl.DataFrame(rng.normal(size=(2000, 5))).write_csv("t.csv")
    printed = hebbkit("map t.csv")
    assert "map, 1 cluster:" in printed
    for text in (printed, (tmp_path / "t-map/report.html").read_text(encoding="utf-8")):
        assert "ask for a number: --clusters 5" in text
    assert "segments of one cloud" in hebbkit("clusters t-map/model.safetensors --clusters 5")


def test_an_uncertain_number_is_said_to_be(hebbkit):
    assert "The number of clusters is uncertain: also try" in hebbkit("map --example digits")
