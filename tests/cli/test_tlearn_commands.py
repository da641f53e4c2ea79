import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import hebbkit as hk

CASES = Path(__file__).parent.parent / "io" / "tlearn_cases"


def table(text):
    return np.loadtxt(text.splitlines(), ndmin=2)


@pytest.fixture
def projects(hebbkit):
    hebbkit("project examples .")


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir() if path.is_dir()))
def test_results_match_the_original(hebbkit, name):
    shutil.copytree(CASES / name, ".", dirs_exist_ok=True)
    case = json.loads(Path("case.json").read_text())
    assert hebbkit("tlearn " + case["train_flags"]) == ""
    for ours, theirs, kind in (
        (f"{name}.{case['sweeps']}.wts", "expected.wts", "weights"),
        (f"{name}.err", "expected.err", "error"),
    ):
        got, expected = (np.loadtxt(path, comments=["#", "NETWORK"]) for path in (ours, theirs))
        np.testing.assert_allclose(got, expected, atol=case["tolerance"][kind], rtol=0)
        assert re.findall("#.*", Path(ours).read_text()) == re.findall(
            "#.*", Path(theirs).read_text()
        )
    for flag, file in (("-V", "expected_verify.txt"), ("-P", "expected_probe.txt")):
        printed = hebbkit(f"tlearn -f {name} -l expected.wts {flag}" + " -X" * case["use_reset"])
        assert printed == Path(file).read_text()


@pytest.mark.usefixtures("projects")
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("and", "-s 5000 -r 0.5"),
        ("xor", "-s 8000 -r 0.3 -m 0.9"),
        ("encoder", "-s 20000 -r 0.3 -H 1"),
    ],
)
def test_bundled_projects_learn(hebbkit, name, flags):
    hebbkit(f"tlearn -f {name} {flags} -S 1")
    assert (
        max(float(line.split()[-1]) for line in hebbkit(f"project test {name}").splitlines()) < 0.2
    )


@pytest.mark.usefixtures("projects")
def test_the_sequence_predictor_and_its_tools(hebbkit):
    hebbkit("tlearn -f letters -s 20000 -r 0.1 -m 0.3 -X -E 63 -S 1")
    guesses = [
        line.split()[6]
        for line in hebbkit("project test letters -X --symbols letters.symbols").splitlines()
    ]
    truth = hebbkit("project translate letters.symbols letters.teach --reverse").split()
    assert all(
        guess == letter for guess, letter in zip(guesses, truth, strict=True) if letter in "aiu"
    )
    Path("hidden.txt").write_text(hebbkit("tlearn -f letters -l letters.20000.wts -P -X"))
    for tool in ("architecture", "activations", "weights", "error"):
        hebbkit(f"project {tool} letters")
    for tool in ("cluster", "pca"):
        hebbkit(f"project {tool} hidden.txt --names letters.names")
    assert len(list(Path().glob("*.png"))) == 6
    Path("word").write_text("b a")
    assert (
        hebbkit("project translate letters.symbols word")
        == "distributed\n2\n1 0 0 0 0 0\n0 0 0 1 0 0\n"
    )


@pytest.mark.usefixtures("projects")
def test_the_pa_exercise(hebbkit):
    hebbkit("tlearn -f pa -s 2 -r 10")
    assert table(hebbkit("project test pa --data pa-novel.data")).round().tolist() == [[0, 1, 0, 1]]
    assert "Zeroed 1 " in hebbkit(["project", "lesion", "pa", "--connections", "4 from i2"])
    assert table(hebbkit("tlearn -f pa -l pa-lesioned.wts -V"))[1, 3] == 0.809
    assert "Zeroed 5 " in hebbkit("project lesion pa --nodes all --percent 25")
    hebbkit("tlearn -f pa -s 2 -r 1 --rule hebb")
    assert hk.Project.open("pa").network("pa.2.wts").weights_[1, 1:7].tolist() == [2, 1, 1, 0, 1, 1]


@pytest.mark.usefixtures("projects")
def test_checkpoints_stopping_resuming_and_the_command_log(hebbkit):
    hebbkit("tlearn -B -f and -s 250 -C 100 -R -S 4")
    hebbkit("tlearn -f and -s 9000 -r 1 -l and.250.wts -E 4 -M 0.2")
    errors = np.loadtxt("and.err")
    assert errors[-1] < 0.2 <= errors[:-1].min()
    assert {p.name for p in Path().glob("and.*.wts")} == {
        f"and.{n}.wts" for n in (0, 100, 200, 250, 250 + 4 * len(errors))
    }
    first = Path("and.250.wts").read_text()
    hebbkit(Path("and.cmd").read_text().splitlines()[0].removeprefix("hebbkit"))
    assert Path("and.250.wts").read_text() == first


@pytest.mark.usefixtures("projects")
def test_cross_entropy_is_logged_negative_and_unrolled_nets_print_every_copy(hebbkit):
    assert table(hebbkit("tlearn -f pa -s 1 -H 2 -E 1 -v")).tolist() == [[0.5] * 4]
    assert Path("pa.err").read_text() == "-4\n"
    assert table(hebbkit("tlearn -f pa -V -Z 3")).shape == (2, 12)


@pytest.mark.usefixtures("projects")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-L", "recurrent learning is left out"),
        ("-B 0.5", "-O"),
        ("-B -0.5", "-O"),
        ("-n 2", "ticks"),
        ("-M 0.1", "-E"),
        ("-X", "xor.reset does not exist"),
        ("-l pa.cf", "line 1"),
    ],
)
def test_refusals_write_nothing(hebbkit, flags, message):
    before = set(Path().iterdir())
    assert message in hebbkit(f"tlearn -f xor -s 10 {flags}", 1)
    assert set(Path().iterdir()) == before
