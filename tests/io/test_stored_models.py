"""Files that earlier versions wrote must open, and give the answers that they gave then."""

import pytest
import safetensors.numpy
from numpy.testing import assert_allclose

import hebbkit as hk
from tests.stored import MODELS, STORED, answers
from tests.zoo import ZOO

FILES = sorted(STORED.glob("*/*.safetensors"))


def short(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", [path for path in FILES if path.stem in ZOO], ids=short)
def test_a_stored_model_answers_its_own_question_as_it_did(path):
    answer = safetensors.numpy.load_file(path.with_suffix(".answer"))["answer"]
    assert_allclose(ZOO[path.stem][1](hk.load(path)), answer, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("path", FILES, ids=short)
def test_a_stored_model_answers_and_goes_on_learning_as_it_did(path):
    wanted = safetensors.numpy.load_file(path.with_suffix(".answers"))
    found = answers(path.stem, hk.load(path))
    single = "float32" in path.stem or path.stem == "mini-batch"
    for question, answer in wanted.items():
        assert_allclose(found[question], answer, 1e-5, 1e-4 if single else 1e-7, err_msg=question)


@pytest.mark.parametrize("name", MODELS)
def test_a_new_model_comes_back_whole(name):
    hk.save(model := MODELS[name](), "model")
    found, wanted = answers(name, hk.load("model")), answers(name, model)
    assert found.keys() == wanted.keys()
    for question, answer in wanted.items():
        assert_allclose(found[question], answer, rtol=1e-12, err_msg=question)


def test_the_pieces_come_back_whole():
    hk.save(model := MODELS["pieces"](), "model")
    assert hk.load("model").init == model.init
