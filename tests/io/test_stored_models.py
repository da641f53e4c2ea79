"""Files that earlier versions wrote must open, and give the answers that they gave then."""

import re

import pytest
import safetensors.numpy
from numpy.testing import assert_allclose

import hebbkit as hk
from hebbkit.io.kinds import KINDS
from tests.zoo import STORED, ZOO

FILES = sorted(STORED.glob("*/*.safetensors"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_answers_as_it_did(path):
    answer = safetensors.numpy.load_file(path.with_suffix(".answer"))["answer"]
    assert_allclose(ZOO[path.stem][1](hk.load(path)), answer, rtol=1e-5, atol=1e-7)


def test_every_kind_is_stored():
    stored = set()
    for path in FILES:
        with safetensors.safe_open(path, "numpy") as file:
            stored |= set(re.findall(r'"kind": "(.*?)"', file.metadata()["model"]))
    assert stored == KINDS.keys()


@pytest.mark.parametrize("name", ZOO)
def test_a_new_model_comes_back_whole(name):
    build, ask = ZOO[name]
    hk.save(model := build(), "model")
    assert_allclose(ask(hk.load("model")), ask(model), rtol=1e-12)
