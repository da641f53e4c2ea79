"""A tlearn run that fails changes nothing, and one that is stopped keeps its checkpoints."""

import errno
import os
import shutil
from pathlib import Path

import pytest

import hebbkit as hk
from hebbkit.cli.locks import locked


def snapshot():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


@pytest.fixture(autouse=True)
def trained(hebbkit):
    """The AND project with a linear output, which a high rate makes diverge."""
    hebbkit("project examples .")
    Path("and.cf").write_text(Path("and.cf").read_text() + "linear = 1\n")
    hebbkit("tlearn -f and -s 200 -C 100 -E 50 -S 1")


def test_divergence_takes_back_its_checkpoints(hebbkit):
    before = snapshot()
    assert "diverged" in hebbkit("tlearn -f and -s 90000 -C 100 -E 50 -r 3 -S 2", 1)
    assert snapshot() == before


def test_a_last_write_that_fails_takes_back_the_others(hebbkit, monkeypatch):
    before = snapshot()
    replace = os.replace

    def refusing(source, destination):
        if Path(destination).name == "and.250.wts":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", refusing)
    assert "and.250.wts: No space" in hebbkit("tlearn -f and -s 250 -C 100 -E 50 -S 2", 1)
    assert snapshot() == before


@pytest.mark.parametrize("name", ["and.300.wts", "and.350.wts", "and.err", "and.cmd"])
def test_a_folder_in_the_way_is_refused_before_any_sweep(hebbkit, monkeypatch, name):
    Path(name).unlink(missing_ok=True)
    Path(name).mkdir()
    before = snapshot()
    monkeypatch.delattr(hk.Network, "sweeps")
    assert f"{name} is a folder" in hebbkit("tlearn -f and -s 350 -C 100 -E 50", 1)
    assert snapshot() == before


def test_checkpoints_appear_at_once_and_outlive_ctrl_c(hebbkit, monkeypatch):
    before = snapshot()
    sweeps = hk.Network.sweeps

    def interrupted(net, *arguments, **options):
        for stretch in sweeps(net, *arguments, **options):
            if net.n_sweeps_ == 400:
                assert Path("and.300.wts").exists()
                raise KeyboardInterrupt
            yield stretch

    monkeypatch.setattr(hk.Network, "sweeps", interrupted)
    hebbkit("tlearn -f and -s 900 -C 100 -E 50 -S 2", 130)
    changed = {name for name, _ in snapshot().items() ^ before.items()}
    assert changed == {"and.100.wts", "and.200.wts", "and.300.wts"}


def test_the_loaded_weights_are_never_rewritten(hebbkit):
    start = Path("and.0.wts").read_bytes().replace(b"\n", b"\r\n")
    Path("and.0.wts").write_bytes(start)
    hebbkit("tlearn -f and -s 100 -l and.0.wts")
    assert Path("and.0.wts").read_bytes() == start

    shutil.copy("and.0.wts", "and.100.wts")  # Its name no longer says how long it was trained.
    for flags in ("-s 100", "-s 150 -C 50", "-s 500 -E 20 -M 0.1"):
        assert "is an input" in hebbkit(f"tlearn -f and -l and.100.wts {flags}", 1)
    hebbkit("tlearn -f and -l and.100.wts -s 150 -C 75")
    assert Path("and.100.wts").read_bytes() == start


def test_a_project_is_trained_by_one_run_at_a_time_but_tested_by_any(hebbkit):
    with locked(Path("and.0.wts")):
        assert "Another run" in hebbkit("tlearn -f and -s 10", 1)
        assert len(hebbkit("tlearn -f and -l and.200.wts -V").splitlines()) == 4
