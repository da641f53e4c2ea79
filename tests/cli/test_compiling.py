import subprocess
from unittest import mock

import numba
import pytest

import hebbkit as hk
from hebbkit.cli import compiling
from hebbkit.core.kernels import jit
from hebbkit.maps.clustering import tree, valleys


def compile_one(module):
    def same(number):
        return number

    same.__module__ = module
    numba.njit(same)(1)


@pytest.mark.parametrize("makes_map", [False, True])
def test_compiling_is_announced_once_and_leaves_no_process(makes_map, monkeypatch, capsys):
    monkeypatch.setattr(jit._announcer, "has_spoken", False)
    monkeypatch.setattr(compiling, "thread_count", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", start := mock.Mock())
    with compiling.watching_compiler(makes_map):
        compile_one(__name__)
        assert not capsys.readouterr().err
        compile_one(jit.__name__)
        compile_one(jit.__name__)
    assert capsys.readouterr().err.count("Compiling") == 1
    assert start.call_count == start.return_value.kill.call_count == makes_map


def test_what_is_compiled_ahead_is_what_a_map_needs(blobs):
    kernels = tree._grow, tree._cut, tree._polish, valleys._measure
    assert hk.SOM((6, 6), random_state=0).fit(blobs).clusters_.count > 1
    needed = [kernel.signatures for kernel in kernels]
    compiling.compile_ahead()
    assert [kernel.signatures for kernel in kernels] == needed
