import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from hebbkit import SOM, InputError

SAMPLED = "the default size, the start and sampled steps make weights hold only statistically"


@parametrize_with_checks(
    [SOM(), SOM((2, 3), algorithm="online", n_epochs=2), SOM(metric="manhattan")],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": SAMPLED for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("side", [4, 5])
def test_u_matrix_follows_row_parity(side):
    codebook = np.zeros((side, side, 1))
    codebook[2, 2] = 1
    lit = np.argwhere(SOM.from_codebook(codebook).u_matrix()).tolist()
    assert lit == [[1, 1], [1, 2], [2, 1], [2, 2], [2, 3], [3, 1], [3, 2]]


@pytest.mark.parametrize("lattice", ["hex", "rect"])
def test_u_matrix_at_borders_and_seams(lattice):
    chain = SOM.from_codebook([[0], [1], [2]], (1, 3), lattice=lattice)
    ring = SOM.from_codebook([[0], [1], [2], [3]], (1, 4), lattice=lattice, wrap=True)
    np.testing.assert_allclose(chain.u_matrix(), [[1, 1, 1]])
    np.testing.assert_allclose(ring.u_matrix(), [[2, 1, 1, 2]])


def test_units_are_numbered_along_rows():
    som = SOM.from_codebook(np.arange(6)[:, None], (2, 3))
    assert som.predict([[5]]).tolist() == [5]
    assert som.hits([[5]]).tolist() == [[0, 0, 0], [0, 0, 1]]


def test_quantisation_error_is_a_mean_distance():
    som, X = SOM.from_codebook([[0, 0]], (1, 1)), [[3, 4], [0, 0]]
    assert (som.quantization_error(X), som.topographic_error(X)) == (2.5, 0)
    assert som.score_samples(X).tolist() == [-5, 0]


@pytest.mark.parametrize(
    ("settings", "runner_up", "error"),
    [
        ({"lattice": "rect"}, 5, 0),
        ({"lattice": "hex"}, 5, 1),
        ({"lattice": "hex"}, 4, 0),
        ({"lattice": "rect"}, 15, 1),
        ({"lattice": "rect", "wrap": True}, 15, 0),
    ],
)
def test_topographic_error_counts_touching_cells(settings, runner_up, error):
    codebook = np.full((16, 1), 9.0)
    codebook[0], codebook[runner_up] = 0, 1
    assert SOM.from_codebook(codebook, (4, 4), **settings).topographic_error([[0]]) == error


@pytest.mark.parametrize("algorithm", ["auto", "online"])
def test_every_kind_of_input_gives_the_same_map(algorithm, rng):
    X = rng.integers(0, 256, (400, 5), np.uint8)
    floats = X.astype(float)
    floats.flags.writeable = False
    forms = [X, X.tolist(), np.asfortranarray(floats), pd.DataFrame(X), pl.DataFrame(X)]
    expected = SOM(algorithm=algorithm, random_state=0).fit(floats)
    for form in forms:
        som = SOM(algorithm=algorithm, random_state=0).fit(form)
        np.testing.assert_array_equal(som.codebook_, expected.codebook_)
        np.testing.assert_array_equal(som.predict(form), cdist(X, som.codebook_).argmin(axis=1))
        np.testing.assert_allclose(som.transform(form), cdist(X, som.codebook_))
    assert SOM(algorithm=algorithm).fit(X.astype("f")).codebook_.dtype == np.float32


def test_default_size_follows_the_data(rng):
    assert SOM().fit(rng.normal(size=(1600, 2)) * [10, 1]).grid_.shape == (10, 20)
    assert SOM(wrap=True).fit(rng.normal(size=(900, 2)) * [10, 1]).grid_.shape == (10, 15)


def test_grid_search_and_frames_out(rng):
    X = pd.DataFrame(rng.random((200, 2)), columns=["a", "b"])
    search = GridSearchCV(SOM(random_state=0), {"shape": [(1, 2), (5, 5)]}, cv=2).fit(X)
    som = search.best_estimator_.set_output(transform="pandas")
    assert list(som.transform(X).columns) == [f"som{unit}" for unit in range(25)]
    with pytest.raises(ValueError, match="feature names"):
        som.predict(X[["b", "a"]])


@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
@pytest.mark.parametrize("row", [0, 31_234, 49_999])
def test_an_infinite_cell_is_named_and_the_old_map_kept(algorithm, row, rng):
    som = SOM((20, 20), algorithm=algorithm, n_epochs=3, random_state=0).fit(rng.random((50, 3)))
    before, X = som.codebook_.copy(), rng.random((50_000, 2))
    X[row, 1] = np.inf
    with pytest.raises(InputError, match=rf"Row {row} .* column 1.* infinite"):
        som.fit(X)
    np.testing.assert_array_equal(som.codebook_, before)
    assert som.n_features_in_ == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "bach"}, "Did you mean 'batch'"),
        ({"sigma_start": 1, "sigma_end": 2}, "must not be below"),
        ({"sigma_end": 0}, "sigma_end must be"),
        ({"n_epochs": -1}, "n_epochs must be"),
        ({"init": np.zeros((5, 2)), "shape": (2, 2)}, "each of the 4 units"),
        ({"init": np.zeros((2, 2, 3))}, "init has 3 features"),
        ({"algorithm": "online", "learning_rate": 3}, "at most 1"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        SOM(**settings).fit(np.eye(2))


def test_masked_cells_are_missing_and_an_unfitted_map_says_so():
    assert SOM((1, 1)).fit(np.ma.masked_equal([[1, 2], [-999, 4]], -999)).codebook_.tolist() == [
        [1, 3]
    ]
    with pytest.raises(NotFittedError):
        SOM().u_matrix()
