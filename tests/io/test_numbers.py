"""Decimal marks and units are settled by each column, and equally whole and in parts."""

from pathlib import Path

import pytest

import hebbkit as hk


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ('picks,x\n"2,3",1.004\n"1,5",1.250\n', [1.004, 1.25]),
        ('picks,x\n"2,3",1.200\n"1,5",3\n', [1.2, 3]),
        ('y,x\n2.5,"1,5"\n0.25,"2,125"\n', [1.5, 2.125]),
        ('y,x\n2.5,"1,250"\n0.25,"12,125"\n', [1250, 12125]),
        ("y;x\n1;1,250\n2;2,125\n", [1.25, 2.125]),
        ("y;x\n1.5;1.250\n2;2.125\n", [1.25, 2.125]),
        ("y;x\n1,5;1.250\n2;980\n", [1250, 980]),
        ("y\tx\n1\t1.250\n2\t2.125\n", [1.25, 2.125]),
        ("y;x\n1;1.250\n2;1.234.567\n", [1250, 1234567]),
        ("y,x\n1,#DIV/0!\n2,#VALUE!\n3,4\n4,5\n", [None, None, 4, 5]),
        ("y,x\n1,$100\n2,250\n3,-$5\n", [100, 250, -5]),
        ('y,x\n1,"$1,200"\n2,$980\n3,$ (80)\n', [1200, 980, -80]),
        ("y,x\n1,1 day\n2,3 Days\n3,0\n", [1, 3, 0]),
    ],
)
def test_a_column_and_the_dialect_settle_its_numbers(both_ways, content, wanted):
    assert both_ways(content, "x") == wanted


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("picks;x\n2,3;1.004\n1,5;1.251\n", "could be 1.004 or 1004"),
        ("y;x\n1;1,200\n2;980\n", "--decimal"),
        ("picks\tx\n2,3\t1.004\n1,5\t1.251\n", "--decimal"),
        ('picks,x\n"2,3","1,250"\n"1,5","2,125"\n', "--decimal"),
        ("y;x\n1;1.5\n2;2,5\n3;3,5\n", "line 3, column 'x': '2,5' does not suit"),
        ("y,x\n1,$100\n2,¥100\n", "in '¥', but other cells are in '$'"),
        ("y,x\n1,50%\n2,0.5\n", "without a unit, but other cells are in '%'"),
        ("y,x\n1,1700\n2,1.8 m\n", "in 'm', but other cells are without a unit"),
        ("y,x\n1,4\n2,10²\n3,5\n", "'10²' is not a number"),
    ],
)
def test_what_stays_in_doubt_is_named(both_ways, content, message):
    assert message in both_ways(content, "x")


def test_a_late_cell_settles_the_mark_of_every_part(both_ways):
    assert both_ways("y\tx\n" + "1\t1.250\n" * 80 + "2\t2,5\n", "x") == [1250] * 80 + [2.5]


@pytest.mark.parametrize(
    ("early", "late", "message"),
    [
        (
            "70 kg",
            "150 lb",
            "line 82, column 'x': '150 lb' is in 'lb', but other cells are in 'kg'",
        ),
        ("1.5", "2,5", "line 82, column 'x': '2,5' does not suit"),
        ("0.5", "50%", "line 82"),
    ],
)
def test_a_late_change_is_noticed(both_ways, early, late, message):
    assert message in both_ways("y;x\n" + f"1;{early}\n" * 80 + f"2;{late}\n" * 80, "x")


def test_numbers_before_many_words_are_text():
    streets = ["12 Elm", "4 Oak", "7 Ash", "31 Yew", "2 Fir", "9 Bay"]
    terms = ["2 years", "10+ years", "3 years", "1 year", "< 1 year", "5 years"]
    model = hk.TableMap().fit({"street": streets, "term": terms, "x": [1.5, 2, 7, 4, 5, 3]})
    assert model.columns_ == ["x"]


def weights(path, unit, row_of_units=False):
    rows = [f"{60 + n * 3 % 17}{'' if row_of_units else unit},{150 + n}" for n in range(12)]
    Path(path).write_text("\n".join(["w,h", *[f"{unit},cm"] * row_of_units, *rows]))


@pytest.mark.parametrize("row_of_units", [False, True])
@pytest.mark.parametrize("in_parts", [False, True])
def test_a_model_remembers_units(hebbkit, monkeypatch, row_of_units, in_parts):
    if in_parts:
        monkeypatch.setattr("hebbkit.data.parts.MOST_HELD", 100)
    weights("kg.csv", " kg", row_of_units)
    weights("lb.csv", " lbs", row_of_units)
    weights("plain.csv", "")
    assert "Units: w (kg)" in hebbkit("map kg.csv --out m")
    for line in ("map kg.csv lb.csv", "apply m/model.safetensors lb.csv"):
        message = hebbkit(line, 1)
        assert all(word in message for word in ("lb.csv, line", "'kg'", "'lb'"))
    model = hk.load("m/model.safetensors")
    assert (
        model.predict(hk.read_table("plain.csv")) == model.predict(hk.read_table("kg.csv"))
    ).all()


def test_shares_are_not_taken_for_percentages():
    percent, share = {"x": ["10%", "50%", "90%"]}, {"x": [0.1, 0.5, 0.9]}
    for first, second in ((percent, share), (share, percent)):
        with pytest.raises(hk.InputError, match="'%'"):
            hk.TableMap().fit(first).predict(second)


def test_the_command_says_where_it_read_decimal_commas(hebbkit):
    Path("t.csv").write_text('a,b\n"1,5",1.002\n"2,5",1.013\n')
    assert "Decimal commas in a." in hebbkit("map t.csv")


def test_units_of_several_words_and_stated_percentages(read):
    model = hk.TableMap().fit(read("t,p\ndeg C,%\n1.5,20\n7,35\n4,10\n"))
    assert len(model.predict({"t": [3, 4], "p": ["10%", "20%"]})) == len(
        model.predict([[3, 9]] * 2)
    )
    with pytest.raises(hk.InputError, match=r"'deg f'.*'deg c'"):
        model.predict(read("t,p\ndeg F,%\n1.5,20\n7,35\n"))
