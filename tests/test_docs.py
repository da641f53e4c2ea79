"""The commands in the pages are run. Console sessions must print what they show."""

import re
import shlex
from pathlib import Path

import flowio
import netCDF4
import numpy as np
import polars as pl
import pytest
from PIL import Image

import hebbkit as hk

ROOT = Path(__file__).parent.parent
EVERY = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [page for page in EVERY if "```console" in page.read_text()]


def commands(page):
    """All but the lab and clusters, which have tests of their own."""
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = (shlex.split(line, comments=True) for line in re.findall("(?m)^hebbkit (.*)", blocks))
    return [words for words in lines if not {"lab", "--scheduler"} & set(words)]


@pytest.fixture
def named_files(rng):
    """A small file under each name that the pages use."""
    rows = rng.random((60, 4))
    table = pl.DataFrame(rows, ["a", "b", "weight", "region"]).with_columns(
        diabetes=rows[:, 0] > 0.5
    )
    for name in ("table", "new", "survey", "pima", "shuttle", "today"):
        table.write_csv(f"{name}.csv")
    table.write_excel("survey.xlsx")
    for name in ("cues", "targets", "novel", "patterns", "damaged"):
        np.savetxt(f"{name}.csv", hk.patterns.sparse(3, 16, 5, rng), "%d", ",")
    np.save("images.npy", rng.random((60, 28, 28)))
    Path("letters").mkdir()
    for number in range(2):
        Image.fromarray(rng.random((9, 9)) > 0.5).save(f"letters/{number}.png")
        with Path(f"day{number + 1}.fcs").open("wb") as file:
            flowio.create_fcs(file, rows.ravel(), ["FSC-A", "SSC-A", "CD4", "CD8"])
    with netCDF4.Dataset("hgt_djf.nc", "w") as data:
        sides = [data.createDimension(*side) for side in (("time", 60), ("y", 2), ("x", 2))]
        data.createVariable("z", "f8", sides)[:] = rows.reshape(60, 2, 2)


@pytest.mark.parametrize(
    "page", [page for page in EVERY if commands(page)], ids=lambda page: page.name
)
def test_commands(page, hebbkit, named_files):
    for words in commands(page):
        assert hebbkit(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_console_sessions(page, hebbkit):
    sessions = "".join(re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL))
    for command, shown in re.findall(r"^\$ hebbkit (.*)\n((?:[^$].*\n)*)", sessions, re.MULTILINE):
        command, _, file = command.partition(" > ")
        printed = hebbkit(shlex.split(command))
        if file:
            Path(file).write_text(printed)
        if shown:
            assert printed.split() == shown.split(), command
