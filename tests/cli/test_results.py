"""A run claims its place, spares its inputs and other people's files, and writes all or nothing."""

import errno
import itertools
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import hebbkit as hk
from hebbkit.cli.maps import RESULTS
from hebbkit.cli.results import RECORD
from hebbkit.core.atomic import Stage, replacing

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes, modes or signals")

PAUSED = """
import os, sys, threading, hebbkit.cli, hebbkit.cli.apply, hebbkit.cli.maps, hebbkit.cli.tables
def read_all(*arguments, **options):
    reader = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    reader.start()
    print("claimed", flush=True)
    while reader.is_alive():  # A signal that came just before a blocking read would not end it.
        reader.join(0.02)
    return hebbkit.cli.tables.read_all(*arguments, **options)
hebbkit.cli.maps.read_all = hebbkit.cli.apply.read_all = read_all
hebbkit.cli.main(sys.argv[1:])
"""


def paused(line):
    """Another process that has claimed its results, and goes on when its input is closed."""
    command = [sys.executable, "-c", PAUSED, *line.split()]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "claimed\n"
    return process


def finish(process):
    process.communicate("")
    return process.returncode


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.fixture(autouse=True)
def tables(rng):
    for name, n_rows in (("t.csv", 30), ("a/data.csv", 40), ("b/data.csv", 50)):
        Path(name).parent.mkdir(exist_ok=True)
        pl.DataFrame(rng.random((n_rows, 3)), ["x", "y", "z"]).write_csv(name)
    hk.save(hk.TableMap((2, 2), random_state=0).fit(pl.read_csv("t.csv")), "model")


@pytest.mark.parametrize(
    ("command", "first", "second"),
    [
        ("map", "data-map/rows.csv", "data-map-2/rows.csv"),
        ("apply model", "data-rows.csv", "data-rows-2.csv"),
    ],
)
def test_two_runs_at_once_get_a_default_place_each(hebbkit, command, first, second):
    with paused(f"{command} a/data.csv") as other:
        hebbkit(f"{command} b/data.csv")
        assert finish(other) == 0
    assert [pl.read_csv(first).height, pl.read_csv(second).height] == [40, 50]
    assert not list(Path().rglob(".hebbkit-*"))


def test_a_place_that_another_run_holds_is_refused_but_its_neighbours_are_free(hebbkit):
    with paused("map a/data.csv --out o") as other:
        for line in ("map t.csv --out o", "features t.csv --out o/../o"):
            assert "Another run is writing" in hebbkit(f"{line} --overwrite", 1)
        assert "Another run is writing" in hebbkit("apply model t.csv --out o/rows.csv", 1)
        hebbkit("apply model t.csv --out o/mine.csv")
        assert finish(other) == 0
    assert names("o") == {*RESULTS, RECORD, "mine.csv"}
    assert pl.read_csv("o/rows.csv").height == 40


@pytest.mark.parametrize("out", ["", "--out t-map"])
def test_a_killed_run_blocks_nothing(hebbkit, out):
    with paused(f"map t.csv {out}") as other:
        other.kill()
    hebbkit(f"map t.csv {out}")
    assert names("t-map") == {*RESULTS, RECORD}


@posix
def test_a_terminated_run_leaves_nothing():
    before = snapshot()
    with paused("map t.csv --out deep/down") as other:
        other.terminate()
        assert other.wait() == 130
    assert snapshot() == before


@pytest.mark.parametrize(
    "line",
    [
        "map t.csv --columns none",
        "map t.csv --metric none --out deep/er/still",
        "apply t.csv t.csv",
        "features t.csv --rule none",
        "complete t.csv --memory none",
        "associate t.csv a/data.csv --save new/model",
        "demo colours --none 1",
        "project cluster t.csv",
    ],
)
def test_a_failed_run_leaves_no_folder_or_placeholder(hebbkit, line):
    before = snapshot()
    assert hebbkit(line, 1).startswith("Error")
    assert snapshot() == before


@posix
@pytest.mark.parametrize(
    "line",
    [
        "map units.csv --out .",
        "map t.csv units.csv --out a/..",
        "map t.csv --out soft",
        "map t.csv --out hard",
        "map soft/rows.csv --out hard",
        "apply model t.csv --out model",
        "apply model a/data.csv t.csv --out soft/rows.csv",
        "apply model parts --out parts/k=1/p.parquet",
        "features t.csv --out hard",
        "complete t.csv --cues recalled.csv --out .",
        "complete pictures --out pictures",
        "associate t.csv t.csv --save t.csv",
        "associate t.csv t.csv --recall units.csv --save units.csv",
        "project lesion pa --nodes 1 --out pa.0.wts",
        "project lesion pa --nodes 1 --out pa.teach",
        "project lesion pa --nodes 1 -l pa-lesioned.wts",
        "project weights pa --out cf.png",
        "project pca t.csv --names names.svg --out names.svg",
    ],
)
def test_an_input_is_never_replaced(hebbkit, line):
    for folder in ("soft", "hard", "pictures", "parts/k=1"):
        Path(folder).mkdir(parents=True)
    for name in ("units.csv", "recalled.csv", "names.svg"):
        shutil.copy("t.csv", name)
    Path("soft/rows.csv").symlink_to("../t.csv")
    Path("hard/rows.csv").hardlink_to("t.csv")
    pl.read_csv("t.csv").write_parquet("parts/k=1/p.parquet")
    Image.fromarray(np.eye(4, dtype=bool)).save("pictures/recall.png")
    hebbkit("project examples .")
    project = hk.Project.open("pa")
    shutil.copy(project.save_weights(project.network()), "pa-lesioned.wts")
    Path("cf.png").symlink_to("pa.cf")
    before = snapshot()
    assert "is an input of this run" in hebbkit(f"{line} --overwrite", 1)
    assert snapshot() == before


def test_results_can_live_in_a_folder_inside_the_input(hebbkit):
    pl.read_csv("t.csv").write_parquet("a/p.parquet")
    hebbkit("map a --out a/map --impute")
    hebbkit("map a --out a/map --overwrite")
    assert names("a/map") == {*RESULTS, RECORD}


@posix
def test_a_pipe_or_a_loop_is_left_alone(hebbkit):
    os.mkfifo("rows.csv")
    Path("loop").symlink_to("loop")
    for line in ("apply model t.csv --out rows.csv", "map t.csv --out ."):
        assert "a pipe or a device" in hebbkit(f"{line} --overwrite", 1)
    with pytest.raises(hk.InputError, match="a pipe or a device"):
        hk.save(hk.SOM(), "rows.csv")
    assert "back to itself" in hebbkit("apply model t.csv --out loop --overwrite", 1)
    assert Path("rows.csv").is_fifo()
    assert Path("loop").is_symlink()


def test_only_our_own_checkpoints_are_deleted(hebbkit, rng):
    Path("o").mkdir()
    theirs = {"checkpoint.safetensors.index.json", "checkpoint.safetensors.7"}
    for name in theirs:
        shutil.copy("model", f"o/{name}")
    assert "has no checkpoint" in hebbkit("map t.csv --out o --resume")
    hk.best_of(
        hk.SOM(), rng.random((20, 2)), 2, checkpoint="o/checkpoint.safetensors", callback=bool
    )
    assert "checkpoint.safetensors.2" in names("o")
    hebbkit("map t.csv --out o --overwrite")
    assert names("o") == {*RESULTS, RECORD, *theirs}
    shutil.copy("model", "o/checkpoint.safetensors")
    before = snapshot()
    assert "is not a checkpoint" in hebbkit("map t.csv --out o --overwrite", 1)
    assert snapshot() == before


def test_a_folder_holds_one_run(hebbkit):
    hebbkit("map t.csv --out o --impute --figures svg --export esom")
    hebbkit("map t.csv --out o --overwrite --export som_pak")
    assert names("o") == {*RESULTS, RECORD, "map.cod", "rows.dat"}
    hebbkit("features t.csv --out o --overwrite")
    assert names("o") == {"features.png", "rows.csv", "components.csv", "model.safetensors", RECORD}


def test_a_file_that_was_edited_or_is_read_or_was_never_ours_stays(hebbkit):
    Path("hits.png").write_text("mine")
    hebbkit("project examples .")
    hebbkit("map t.csv --out . --impute --export som_pak")
    Path("map.cod").write_bytes(Path("map.cod").read_bytes().replace(b"1", b"2"))
    before = names(".")
    hebbkit("map imputed.csv --out . --overwrite")
    assert before - names(".") == {"rows.dat"}


@pytest.mark.parametrize("record", [None, "{", "[1]", '{"../t.csv": null, "imputed.csv": 3}'])
def test_without_a_record_old_extras_are_named_and_kept(hebbkit, monkeypatch, record):
    hebbkit("map t.csv --out o --impute")
    Path("o", RECORD).unlink()
    if record:
        Path("o", RECORD).write_text(record)
    notes = []
    monkeypatch.setattr("hebbkit.cli.results.note", notes.append)
    hebbkit("map t.csv --out o --overwrite")
    assert notes == ["Left as it was in o, though not from this run: imputed.csv"]
    assert names("o") == {*RESULTS, RECORD, "imputed.csv"}


def test_demos_share_a_folder(hebbkit):
    hebbkit("demo chocolate --out o")
    hebbkit("demo prototype --out o --overwrite")
    assert names("o") == {"chocolate.png", "prototype.png"}


@posix
def test_a_linked_result_is_written_through_its_link(hebbkit):
    hebbkit("map t.csv --out o --impute")
    for name in ("rows.csv", "imputed.csv"):
        Path("o", name).rename(f"b/{name}")
        Path("o", name).symlink_to(f"../b/{name}")
    hebbkit("map a/data.csv --out o --overwrite")
    assert Path("o/rows.csv").is_symlink()
    assert pl.read_csv("b/rows.csv").height == 40
    assert names("o") == {*RESULTS, RECORD}
    assert names("b") == {"data.csv", "rows.csv", "imputed.csv"}
    Path("o/units.csv").unlink()
    Path("o/units.csv").symlink_to("rows.csv")
    assert "lead to one file" in hebbkit("map t.csv --out o --overwrite", 1)


@posix
def test_results_keep_their_modes(hebbkit):
    hebbkit("map t.csv --out o")
    modes = {"o/rows.csv": 0o600, "o/units.csv": 0o664, "o/report.html": 0o400}
    for path, wanted in modes.items():
        Path(path).chmod(wanted)
    hebbkit("map t.csv --out o --overwrite")
    assert {path: mode(path) for path in modes} == modes
    assert mode("o/clusters.csv") == mode("t.csv")


@posix
@pytest.mark.parametrize(
    "write",
    [hk.save, hk.write_codebook, lambda model, path: hk.report(model, "t.csv", path)],
)
def test_the_library_keeps_a_private_file_private(write):
    Path("private.cod").touch(0o600)
    write(hk.load("model"), "private.cod")
    assert Path("private.cod").stat().st_size > 0
    assert mode("private.cod") == 0o600


@posix
def test_nobody_else_can_reach_a_file_while_it_is_written():
    with replacing("t.csv") as partial:
        partial.write_text("secret")
        assert mode(partial.relative_to(Path.cwd()).parts[0]) == 0o700


@pytest.mark.parametrize("name", ["rows.csv", "clusters.csv", "units.csv", "imputed.csv"])
def test_a_file_that_windows_holds_open_changes_nothing(hebbkit, monkeypatch, name):
    hebbkit("map t.csv --out o --impute")
    before = snapshot()
    held = Path("o", name).absolute()

    def refusing(function):
        def call(*paths, **options):
            if held in [Path(path).absolute() for path in paths]:
                raise PermissionError(errno.EACCES, "Access is denied", str(paths[0]))
            return function(*paths, **options)

        return call

    for function in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, function, refusing(getattr(os, function)))
    for line in ("map a/data.csv --out o", f"apply model a/data.csv --out o/{name}"):
        said = hebbkit(f"{line} --overwrite", 1)
        assert f"{Path('o', name)}: Access is denied. If it is open in another program" in said
        assert ".hebbkit" not in said
        assert snapshot() == before


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("moment", range(6))
def test_ctrl_c_at_any_move_restores_every_file(monkeypatch, moment, moved):
    for name in ("one", "two", "stale"):
        Path(name).write_text("old")
    before = snapshot()
    calls = itertools.count()
    replace = os.replace

    def interrupted(source, destination):
        now = next(calls) == moment
        if moved or not now:
            replace(source, destination)
        if now:
            raise KeyboardInterrupt

    def write():
        with Stage(Path()) as stage:
            for name in ("one", "two", "three"):
                (stage.path / name).write_text("new")
            stage.remove("stale")

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write()
    assert snapshot() == before


def test_old_files_survive_even_if_they_cannot_be_put_back(monkeypatch):
    Path("one").write_text("old")
    calls = itertools.count()
    replace = os.replace

    def failing(source, destination):
        if next(calls):
            raise OSError(errno.EIO, "The disk went away")
        replace(source, destination)

    def write():
        with Stage(Path()) as stage:
            for name in ("one", "two"):
                (stage.path / name).write_text("new")

    monkeypatch.setattr(os, "replace", failing)
    with pytest.raises(OSError, match="went away"):
        write()
    assert [file.read_text() for file in Path().glob(".hebbkit-*/*-one")] == ["old"]
