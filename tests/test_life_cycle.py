"""What every model does, because the base does it."""

import dataclasses
import inspect
import json
import re

import numpy as np
import pytest
import safetensors.numpy
import sklearn
from numpy.testing import assert_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

import hebbkit as hk
from hebbkit.core.model import Model
from hebbkit.core.pieces import Piece
from hebbkit.io import models
from tests.zoo import FITTED, ZOO, given

PUBLIC = [getattr(hk, name) for name in hk.__all__]
MODELS = [kind for kind in PUBLIC if isinstance(kind, type) and issubclass(kind, Model)]


def blank(name):
    return clone(ZOO[name][0]())


def stored(model):
    """All that a model's file holds."""
    hk.save(model, "model")
    with safetensors.safe_open("model", "numpy") as file:
        return file.metadata()["model"], {key: file.get_tensor(key) for key in file.offset_keys()}


def test_every_estimator_is_a_model_with_an_example():
    assert [kind for kind in PUBLIC if hasattr(kind, "get_params")] == MODELS
    assert {type(ZOO[name][0]()) for name in FITTED} == set(MODELS)


def test_every_built_in_piece_is_public():
    def below(kind):
        return {kind}.union(*map(below, kind.__subclasses__()))

    public = {kind for kind in vars(hk.rules).values() if isinstance(kind, type)}
    built_in = {kind for kind in below(Piece) if kind.__module__.startswith("hebbkit.")}
    assert set(Piece.registered().values()) <= public
    concrete = (kind for kind in built_in - public if not kind.__subclasses__())
    assert [kind for kind in concrete if not kind.__name__.startswith("_")] == []


@pytest.mark.parametrize("kind", MODELS)
def test_the_docs_follow_from_the_declarations(kind):
    for name in kind.declared_settings:
        assert re.search(rf"(?m)^{name} : .+\n    \w", kind.__doc__.replace('"', "q")), name
    assert "\nReferences\n" in kind.__doc__
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if method.__module__.startswith("hebbkit") and not name.startswith("_"):
            described = (inspect.getdoc(method) or "").partition("Parameters\n---")[2]
            assert inspect.getdoc(method), name
            for parameter in list(inspect.signature(method).parameters)[1:]:
                assert re.search(rf"(?m)^(\S.*)?\b{parameter}\b", described), (name, parameter)


@pytest.mark.parametrize("name", FITTED)
def test_a_model_holds_only_what_it_declares(name):
    build, ask = ZOO[name]
    ask(model := build())
    assert vars(model).keys() <= {field.name for field in dataclasses.fields(model)}
    assert all(re.fullmatch("[a-z].*_", key) for key in model.declared_state)
    assert not re.search(r'"_\w*":', stored(model)[0])


@pytest.mark.parametrize("name", FITTED)
def test_steps_are_those_that_a_callback_sees(name):
    seen = []
    watched = blank(name).fit(*given(name), callback=seen.append)
    stepped = blank(name)
    for found, wanted in zip(stepped.steps(*given(name)), seen, strict=True):
        assert_equal(dataclasses.astuple(found)[:3], dataclasses.astuple(wanted)[:3])
    assert seen[0].step == 1
    assert_equal(stored(stepped), stored(watched))


@pytest.mark.parametrize("name", FITTED)
def test_a_stop_keeps_what_was_learned(name):
    seen = []
    stopped = blank(name).fit(*given(name), callback=lambda at: seen.append(at) or True)
    closed = blank(name)
    next(steps := closed.steps(*given(name)))
    steps.close()
    assert len(seen) == 1
    assert np.size(ZOO[name][1](stopped))
    assert_equal(stored(closed), stored(stopped))


@pytest.mark.parametrize("name", FITTED)
def test_a_fit_that_fails_is_undone(name):
    def interrupt(_):
        raise KeyboardInterrupt

    model, unfitted = ZOO[name][0](), blank(name)
    before = stored(model)
    for each in (model, unfitted):
        with pytest.raises(KeyboardInterrupt):
            each.fit(*given(name), callback=interrupt)
    assert_equal(stored(model), before)
    with pytest.raises(NotFittedError):
        check_is_fitted(unfitted)


@pytest.mark.parametrize("name", ["kohonen-chain", "kohonen-orientation", "leabra", "network"])
def test_further_learning_that_fails_rewinds_the_generator(name, monkeypatch):
    def interrupt(model, given):
        drawn.append(model.generator_.bit_generator.state)
        raise KeyboardInterrupt

    model, drawn = blank(name).fit(*given(name)), []
    if name == "network":
        model.set_params(order="shuffled")
    before = stored(model)
    go_on = model.step if hasattr(model, "step") else lambda: model.partial_fit(*given(name))
    monkeypatch.setattr(type(model), "_finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        go_on()
    assert drawn != [model.generator_.bit_generator.state]
    assert_equal(stored(model), before)


@pytest.mark.parametrize("name", FITTED)
def test_an_unfitted_model_is_saved_with_its_settings(name):
    hk.save(model := blank(name), "model")
    assert repr(hk.load("model")) == repr(model)


@pytest.mark.parametrize("name", FITTED)
def test_a_missing_or_unknown_key_is_an_error(name):
    text, arrays = stored(ZOO[name][0]())

    def refused(edit, message):
        description = json.loads(text)
        edit(description["state"])
        metadata = {"hebbkit_format": str(models.FORMAT), "model": json.dumps(description)}
        metadata["crc32"] = models._checksum(metadata["model"], arrays)
        safetensors.numpy.save_file(arrays, "edited", metadata)
        with pytest.raises(hk.InputError, match=message):
            hk.load("edited")

    for part in ("settings", "state"):
        refused(lambda model, part=part: model[part]["named"].update(odd=1), "unknown entry 'odd'")
        for key in json.loads(text)["state"][part]["named"]:
            refused(lambda model, part=part, key=key: model[part]["named"].pop(key), repr(key))


@pytest.mark.parametrize("name", ["som", "som-regressor", "associator-willshaw", "mini-batch"])
def test_metadata_routing(name):
    with sklearn.config_context(enable_metadata_routing=True):
        model = blank(name)
        if hasattr(model, "set_score_request"):
            model.set_score_request(sample_weight=True)
        pipeline = make_pipeline(FunctionTransformer(), model).fit(*given(name))
        assert np.isfinite(pipeline.score(*given(name)))
        search = GridSearchCV(pipeline, {"functiontransformer__validate": [False]}, cv=2)
        assert np.isfinite(search.fit(*given(name)).best_score_)
        hk.save(model, "model")
        assert hk.load("model").score(*given(name)) == model.score(*given(name))


@pytest.mark.parametrize("kind", [hk.Detector, hk.HebbianPCA])
def test_every_named_network_can_be_saved(kind):
    for rule in kind.declared_settings["rule"].allowed.recipes:
        model = kind(rule=rule, n_epochs=0, random_state=0).fit(*given("detector"))
        assert "own/" not in stored(model)[0]
