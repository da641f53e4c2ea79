from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hebbkit as hk


def text_cells(path):
    return pl.read_csv(path, infer_schema=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def table(hebbkit, rng):
    rows = [f"{i:03},{rng.normal(70, 9):.2f},{rng.normal(1700, 90):.1f},n{i}" for i in range(80)]
    Path("t.csv").write_text("\n".join(["code,kg,mm,[red]name", *rows]))


@pytest.mark.usefixtures("table")
def test_map_then_apply(hebbkit):
    printed = hebbkit("map t.csv --shape 4x5 --out o")
    assert "Carried along (text): [red]name" in printed
    assert str(Path("o/report.html").absolute()) in printed
    rows, units = text_cells("o/rows.csv"), pl.read_csv("o/units.csv")
    assert rows[:, :4].equals(text_cells("t.csv"))
    assert units.height == 20
    assert 1400 < units["mm"].min() < units["mm"].max() < 2000

    text_cells("t.csv").select("mm", "kg").reverse().write_csv("new.tsv", separator="\t")
    hebbkit("apply o/model.safetensors new.tsv --out new.csv")
    assert text_cells("new.csv")["som_unit"].reverse().equals(rows["som_unit"])


@pytest.mark.parametrize(("name", "height"), [("wine", 178), ("iris", 150), ("digits", 1797)])
def test_examples(hebbkit, name, height):
    hebbkit(f"map --example {name}")
    assert text_cells(f"{name}-map/rows.csv").height == height


@pytest.mark.usefixtures("table")
def test_results_are_replaced_only_on_request_and_never_by_a_failed_run(hebbkit):
    hebbkit("map t.csv --out o")
    before = contents("o")
    assert "--overwrite" in hebbkit("map t.csv --out o", 1)
    Path("bad.csv").write_text("a,b\n1,2\n3,inf\n")
    assert "bad.csv, line 3, column 'b'" in hebbkit("map bad.csv --out o --overwrite", 1)
    assert contents("o") == before
    hebbkit("map t.csv --out o --overwrite --columns kg,mm --exclude mm")
    assert hk.load("o/model.safetensors").columns_ == ["kg"]
    hebbkit("map t.csv"), hebbkit("map t.csv")
    assert contents("t-map")["rows.csv"] == contents("t-map-2")["rows.csv"]


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("map", "either a FILE or an example"),
        ("map none.csv", "none.csv does not exist"),
        ("map t.csv --shape big", "such as 20x30"),
        ("map t.csv --shape 9999x9999", "limit"),
        ("map t.csv --out t.csv", "is a file"),
        ("map t.csv --encoding klingon", "klingon"),
        ("map --example vine", "Did you mean 'wine'"),
        ("apply t.csv t.csv", "not a hebbkit model"),
    ],
)
def test_mistakes_get_one_message_and_leave_nothing(hebbkit, line, message):
    assert message in hebbkit(line, 1)
    assert list(contents(".")) == ["t.csv"]


def test_apply_takes_a_map_saved_from_python(hebbkit, rng):
    X = rng.random((30, 3))
    som = hk.SOM().fit(X)
    hk.save(som, "m")
    np.save("x.npy", X), np.save("narrow.npy", X[:, :2])
    hebbkit("apply m x.npy")
    assert pl.read_csv("x-rows.csv")["som_unit"].to_list() == som.labels_.tolist()
    assert "has 2 columns" in hebbkit("apply m narrow.npy", 1)


@pytest.mark.usefixtures("table")
def test_several_files_in_different_dialects(hebbkit):
    Path("u.csv").write_text("MM;kg;code;[red]name\n1650,5;NA;007;=1+1\n1800;80,5;008;b\n")
    printed = hebbkit("map t.csv u.csv --out o --impute --clusters 3 --log mm --block kg=2")
    assert "kg (1)" in printed
    assert "Transformed (log): mm" in printed
    assert text_cells("o/rows.csv").row(80)[:5] == ("007", "NA", "1650,5", "'=1+1", "u.csv")
    assert pl.read_csv("o/imputed.csv", infer_schema=False)["kg"].cast(float)[81] == 80.5
    assert pl.read_csv("o/clusters.csv")["cluster"].n_unique() == 3
    Path("u.csv").write_text("mm,kg,code,[red]name\n1,2,3,a\n17OO,2,3,a\n")
    assert "u.csv, line 3, column 'mm'" in hebbkit("map t.csv u.csv", 1)


@pytest.mark.usefixtures("table")
def test_figures_exports_and_the_command_in_the_report(hebbkit):
    hebbkit("map t.csv --figures svg --export som_pak --restarts 2 --weight kg --out o")
    assert {"planes.svg", "clusters.svg", "map.cod", "rows.dat"} < set(contents("o"))
    command = Path("o/report.html").read_text().split('id="command">hebbkit ')[1].split("<")[0]
    hebbkit(command.replace("--out o", "--out p"))
    assert contents("p")["rows.csv"] == contents("o")["rows.csv"]
    hebbkit("apply o/map.cod o/rows.dat --out again.csv")
    assert text_cells("again.csv")["som_unit"].equals(text_cells("o/rows.csv")["som_unit"])


@pytest.mark.usefixtures("table")
def test_apply_says_when_rows_fit_much_worse(hebbkit):
    hebbkit("map t.csv --out o")
    pl.read_csv("t.csv").with_columns(pl.col("kg") * 2.2).write_csv("pounds.csv")
    assert "much worse" in hebbkit("apply o/model.safetensors pounds.csv")
    assert "much worse" not in hebbkit("apply o/model.safetensors t.csv")
