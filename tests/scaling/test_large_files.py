"""Files that are read a part at a time give what they do when read whole."""

import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import hebbkit as hk
from hebbkit.data.parts import Parts
from hebbkit.data.readers.files import scan_table


@pytest.fixture
def frame(blobs):
    n = np.arange(len(blobs))
    return pl.DataFrame(blobs.round(3), list("abcde")).with_columns(
        count=n,
        code=pl.Series(n).cast(str).str.zfill(4),
        batch=n // 3000 * 1.5,  # constant within most parts
        late=pl.Series(np.where(n > 5000, n % 7 / 2, np.nan), nan_to_null=True),
        fixed=2.5,
        kind=np.array(["São", 'a "b"\nc', "=x,y;z"])[n // 2000],
    )


def whole_and_parts(path, monkeypatch, **options):
    whole = scan_table(path, **options).whole()
    monkeypatch.setattr("hebbkit.data.parts.PART_VALUES", 5000)
    parts = scan_table(path, in_parts=Parts, **options)
    assert len(parts.sources) > 5
    return whole, parts


@pytest.mark.parametrize(
    ("encoding", "ending", "separator"),
    [("utf-8-sig", "\r\n", ","), ("cp1252", "\r", ";"), ("utf-16", "\n", "\t")],
)
def test_text_as_people_save_it(frame, monkeypatch, encoding, ending, separator):
    body = frame.write_csv(separator=separator, decimal_comma=separator == ";")
    blank = "\n" * 50_000
    text = f"My survey\n\n{body}{blank}"
    Path("t.csv").write_bytes(text.replace("\n", ending).encode(encoding))
    whole, parts = whole_and_parts("t.csv", monkeypatch)
    assert_frame_equal(pl.concat(part.cells for part in parts), whole.cells)
    assert_array_equal(np.concatenate([part.lines for part in parts]), whole.lines)
    assert_array_equal(np.concatenate([part.numbers("a") for part in parts]), frame["a"])


def test_an_inch_mark_and_a_row_of_totals(monkeypatch):
    rows = [f"pipe,{n / 2}" for n in range(20_000)]
    rows[77] = 'pipe 5" wide,1'
    Path("t.csv").write_text("\n".join(["name,size", *rows, "Total,9"]))
    whole, parts = whole_and_parts("t.csv", monkeypatch)
    assert_frame_equal(pl.concat(part.cells for part in parts), whole.cells)
    assert len(whole) == 20_000


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("flags", ["", "--encode kind --arcsinh a --weight batch --impute"])
def test_the_command_writes_the_same_files(hebbkit, frame, request, suffix, flags):
    getattr(frame, f"write_{suffix}")(f"t.{suffix}")
    said = hebbkit(f"map t.{suffix} --out whole {flags}").splitlines()
    request.getfixturevalue("small_parts")
    streamed = hebbkit(f"map t.{suffix} --out parts {flags}").splitlines()
    assert "parts" in streamed[0]
    assert streamed[1:-2] == said[1:-2]
    assert "Carried along (row number): count" in said
    for file in Path("whole").glob("*.csv"):
        found, wanted = (
            pl.read_csv(f, infer_schema_length=None) for f in ("parts" / Path(file.name), file)
        )
        if file.stem == "clusters":  # Features that tie may come in either order.
            found, wanted = (table.sort("cluster", "feature") for table in (found, wanted))
        assert_frame_equal(found, wanted, abs_tol=2e-3)
    hebbkit(f"apply parts/model.safetensors t.{suffix} --out again.csv")
    assert Path("again.csv").read_bytes() == Path("parts/rows.csv").read_bytes()
    anomalies = (
        Path(f"{name}/report.html").read_text().split('id="anomalies"')[1].split("</table>")[0]
        for name in ("whole", "parts")
    )
    assert len(set(anomalies)) == 1


@pytest.mark.parametrize("large", [False, True])
def test_a_folder_of_parquet_files(hebbkit, frame, request, large):
    for n, part in enumerate(frame.iter_slices(500)):
        (folder := Path(f"data/site=s%20{n // 6}")).mkdir(parents=True, exist_ok=True)
        part.select(part.columns[:: -1 if n == 3 else 1]).write_parquet(folder / f"p{n}.parquet")
    frame[:0].write_parquet("data/site=s%200/a-empty.parquet")
    Path("data/_SUCCESS").touch()
    Path("data/.p.parquet").touch()
    if large:
        request.getfixturevalue("small_parts")
    hebbkit("map data")
    rows = pl.read_csv("data-map/rows.csv", infer_schema_length=None)
    assert_array_equal(rows["count"], range(6000))
    assert rows["site"].unique(maintain_order=True).to_list() == ["s 0", "s 1"]


@pytest.mark.parametrize("group", [7, 300, 6000])
def test_parquet_parts_in_any_order(frame, monkeypatch, rng, group):
    frame.write_parquet("t.parquet", row_group_size=group)
    _, parts = whole_and_parts("t.parquet", monkeypatch)
    for number in rng.integers(len(parts.sources), size=60):
        wanted = frame[parts.starts[number] : parts.starts[number + 1]]
        assert_frame_equal(parts.load(parts.sources[number]).cells, wanted)
    assert_frame_equal(pl.concat(part.cells for part in parts), frame)
    Path("t.parquet").write_bytes(Path("t.parquet").read_bytes()[:-99])
    with pytest.raises(hk.InputError, match="has changed since it was opened"):
        list(parts)
    with pytest.raises(hk.InputError, match="not a readable Parquet file"):
        parts.load(parts.sources[0])


def test_several_files_and_arrays(hebbkit, blobs, small_parts):
    np.save("a.npy", blobs[:4000])
    np.save("b.npy", blobs[4000:])
    hebbkit("map a.npy b.npy --out m --scale robust")
    rows = pl.read_csv("m/rows.csv")
    assert rows["file"].to_list() == ["a.npy"] * 4000 + ["b.npy"] * 2000
    assert_array_equal(rows["som_unit"], hk.load("m/model.safetensors").predict(blobs))


def test_models_take_paths(blobs, small_parts, monkeypatch):
    pl.DataFrame(blobs, list("abcde")).write_parquet("t.parquet")
    wanted, found = (hk.SOM((4, 4), random_state=0).fit(X) for X in (blobs, "t.parquet"))
    assert_allclose(found.codebook_, wanted.codebook_, atol=1e-9)
    assert_array_equal(found.predict(Path("t.parquet")), wanted.labels_)
    assert found.prototype_names_ == list("abcde")
    assert hk.TableFeatures().fit("t.parquet").transform("t.parquet").shape == (6000, 2)
    assert_allclose(hk.PatternAssociator().fit("t.parquet", "t.parquet").weights_, blobs.T @ blobs)
    monkeypatch.setattr("hebbkit.reports.held.MOST_CELLS", 9000)
    hk.report(found, "t.parquet", "r.html", label=np.arange(6000) // 3000)
    assert "of the 6,000 rows: a fair sample" in Path("r.html").read_text()


def test_a_late_mistake_is_named_and_leaves_no_result(hebbkit, frame, small_parts):
    lines = frame.drop("kind").write_csv().splitlines()
    lines[5432] = "1.2.3," + lines[5432].partition(",")[2]
    Path("t.csv").write_text("\n".join(lines))
    assert "line 5433, column 'a': '1.2.3' is not" in hebbkit("map t.csv --out m", status=1)
    frame.with_columns(frame["b"].scatter(4321, np.inf)).write_parquet("t.parquet")
    assert "row 4321 (counting from 0), column 'b'" in hebbkit("map t.parquet --out m", status=1)
    assert not list(Path("m").glob("*"))


def test_a_checkpoint_notices_an_edited_file(blobs, small_parts):
    pl.DataFrame(blobs).write_parquet("t.parquet")
    hk.SOM(random_state=0).fit("t.parquet", callback=lambda _: True, checkpoint="run")
    os.utime("t.parquet", (0, 0))
    with pytest.raises(hk.InputError, match="other data"):
        hk.SOM(random_state=0).fit("t.parquet", checkpoint="run")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_lazy_labels_notice_a_changed_file(blobs, small_parts, suffix):
    getattr(pl.DataFrame(blobs), f"write_{suffix}")(f"t.{suffix}")
    som = hk.SOM((3, 3)).fit(f"t.{suffix}")
    getattr(pl.DataFrame(blobs[::-1]), f"write_{suffix}")(f"t.{suffix}")
    with pytest.raises(hk.InputError, match="has changed since it was opened"):
        _ = som.labels_


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("cell", "width"), [("7", 50), ("long " * 2000, 1)], ids=["short", "long"])
def test_parts_are_small_whatever_the_cells_width(small_parts, suffix, cell, width):
    frame = pl.DataFrame({"x": np.arange(400) / 2} | {f"c{n}": [cell] * 400 for n in range(width)})
    getattr(frame, f"write_{suffix}")(f"t.{suffix}")
    sizes = [len(part) * width * (16 + len(cell)) for part in scan_table(f"t.{suffix}")]
    assert max(sizes) < 20 * 5000
