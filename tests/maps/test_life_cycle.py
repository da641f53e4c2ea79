import dataclasses
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

import hebbkit as hk
from hebbkit.data.parts import Parts

X = np.random.default_rng(0).normal(size=(300, 3))
CLASSES = (X[:, 0] > 0) * 1


@pytest.mark.parametrize("kind", [hk.SOM, hk.TableMap])
@pytest.mark.parametrize("algorithm", ["auto", "batch", "online"])
def test_steps_that_are_closed_early_equal_a_stopped_fit(kind, algorithm):
    stopped, stepped = (kind((3, 4), algorithm=algorithm, random_state=0) for _ in range(2))
    stopped.fit(X, callback=lambda progress: progress.step == 2)
    steps, threads = stepped.steps(X), threadpool_info()
    first, second = next(steps), next(steps)
    assert threadpool_info() == threads
    steps.close()
    assert not np.array_equal(first.weights, second.weights)
    assert_array_equal(stepped.codebook_, second.weights)
    assert_array_equal(stepped.codebook_, stopped.codebook_)
    assert_array_equal(stepped.labels_, stepped.predict(X))


def test_closed_steps_leave_a_checkpoint(tmp_path):
    som, path = hk.SOM((3, 4), random_state=0), tmp_path / "run"
    steps = som.steps(X, checkpoint=path)
    next(steps)
    steps.close()
    assert [progress.step for progress in som.steps(X, checkpoint=path)] == list(range(2, 11))
    assert_array_equal(som.codebook_, hk.SOM((3, 4), random_state=0).fit(X).codebook_)


@pytest.mark.parametrize("kind", [hk.SOMClassifier, hk.SOMRegressor])
def test_supervised_maps_can_be_stopped(kind):
    seen = []
    model = kind((3, 4), random_state=0).fit(X, CLASSES, callback=lambda p: not seen.append(p))
    assert len(seen) == 1
    assert_array_equal(model.som_.codebook_, seen[0].weights)
    units = model.som_.labels_
    assert model.unit_values_[units[0], -1] == pytest.approx(CLASSES[units == units[0]].mean())


def test_partial_fit_honours_a_new_width_and_refuses_a_new_metric():
    same, wider = (hk.SOM((4, 4), random_state=0).fit(X) for _ in range(2))
    wider.set_params(sigma_end=3).partial_fit(X)
    assert wider.codebook_.std() < 0.8 * same.partial_fit(X).codebook_.std()
    with pytest.raises(hk.InputError, match="metric has changed"):
        same.set_params(metric="cosine").partial_fit(X)


def test_the_trained_map_is_a_value_that_later_learning_leaves_alone():
    som = hk.SOM((3, 3), random_state=0).fit(X)
    trained, labels = som.map_, som.labels_
    som.partial_fit(X + 5)
    assert_array_equal(pickle.loads(pickle.dumps(trained)).units(X, som.hardware_), labels)
    with pytest.raises(dataclasses.FrozenInstanceError):
        trained.codebook = som.codebook_


@pytest.mark.parametrize("kind", [hk.SOM, hk.TableMap])
def test_a_weight_of_two_scores_as_a_repeated_row(kind):
    model, weights = kind((3, 3), random_state=0).fit(X), np.arange(len(X)) % 3
    wanted = pytest.approx(model.score(X.repeat(weights, axis=0)))
    assert model.score(X, sample_weight=weights) == wanted
    assert model.score(Parts.of(X, 70), sample_weight=weights) == wanted
    assert model.score(np.vstack([X, [np.nan] * 3]), sample_weight=[*weights, 9]) == wanted


@pytest.mark.parametrize("kind", [hk.SOM, hk.TableMap, hk.SOMClassifier, hk.SOMRegressor])
def test_metadata_routing(kind, tmp_path):
    with sklearn.config_context(enable_metadata_routing=True):
        model = kind((2, 3), random_state=0).set_score_request(sample_weight=True)
        assert np.isfinite(make_pipeline(StandardScaler(), model).fit(X, CLASSES).score(X, CLASSES))
        search = GridSearchCV(model, {"shape": [(1, 1), (4, 4)]}, cv=2).fit(X, CLASSES)
        assert search.best_params_ == {"shape": (4, 4)}
        hk.save(model, tmp_path / "m")
    assert_array_equal(hk.load(tmp_path / "m").predict(X), model.predict(X))


def test_the_device_is_not_saved(tmp_path):
    pytest.importorskip("torch")
    hk.save(hk.SOM((2, 2), device="torch").fit(X), tmp_path / "m")
    assert hk.load(tmp_path / "m").device == "cpu"


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_total_names_the_row_of_an_infinite_cell(form):
    rows = X.copy()
    rows[7, 1] = np.inf
    with pytest.raises(hk.InputError, match="Row 7"):
        hk.SOM((2, 2)).fit(X).score(form(rows), sample_weight=np.ones(len(X)))
