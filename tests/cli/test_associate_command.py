from pathlib import Path

import pytest

import hebbkit as hk


@pytest.mark.parametrize(
    "cues",
    [
        "1,0,1,0,1,0\n1,1,0,0,0,1\n",
        "chocolate 101010\napricot 110001\n",
        "food;a;b;c;d;e;f\nchocolate;1;0;1;0;1;0\napricot;1;1;0;0;0;1\n",
    ],
)
def test_learns_shows_and_saves(hebbkit, cues):
    Path("c").write_text(cues), Path("t").write_text("1 1 0 0\n0 1 0 1\n")
    Path("n").write_text("110100\n")
    printed = hebbkit("associate c t --threshold 2 --recall n --save m")
    for expected in ("2 1 1 0 1 1", "3 4 0 1", "1 3 0 2", "2 of 2 recalled exactly"):
        assert expected in printed
    assert hk.load("m").predict([[1, 1, 0, 1, 0, 0]]).tolist() == [[0, 1, 0, 1]]
    assert "--overwrite" in hebbkit("associate c t --save m", 1)


def test_new_cues_are_matched_by_name_and_mismatches_refused(hebbkit):
    Path("c").write_text("a,b\n1,0\n0,1\n"), Path("t").write_text("y\n7\n9\n")
    Path("n").write_text("b,a\n2,0\n"), Path("wide").write_text("1,0,1\n")
    assert "18" in hebbkit("associate c t --recall n")
    assert "patterns of 3 units" in hebbkit("associate c t --recall wide", 1)
    assert "c has 2 cues, but n has 1" in hebbkit("associate c n", 1)


def test_rules_lesions_and_noise(hebbkit):
    Path("c").write_text("101010\n110001\n"), Path("t").write_text("1100\n0101\n")
    assert "1 4 0 2" in hebbkit("associate c t --cut 4:2")
    assert "0 of 2" in hebbkit("associate c t --cut-units 2")
    assert "0 of 2" in hebbkit("associate c t --cut 100%")
    assert "1 0 1 0 1 0" not in hebbkit("associate c t --noise 0.4").split("Recall")[1]
    assert "0.25 -0.125 0.375" in hebbkit("associate c t --rule delta --rate 0.1 --epochs 100")
    assert "up to 4:6" in hebbkit("associate c t --cut 0:1", 1)
