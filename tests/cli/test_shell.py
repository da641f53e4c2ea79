"""Patterns and quoting, with a model of cmd.exe standing in for Windows."""

import html
import re
import shlex
import types
from pathlib import Path

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hebbkit.cli import shell
from hebbkit.cli.running import with_address

AWKWARD = "R&D 100% ^a,%PATH%"


def through_cmd(line, script=False):
    """The arguments that a program gets when cmd.exe runs `line`, with only PATH defined."""
    if script:
        line = re.sub(r"%%|%\d|%[^%]+%|%", lambda found: "%" * (found[0] == "%%"), line)
    else:
        line = re.sub(r"(?i)%PATH(:[^%]*)?%", "expanded", line)
    passed = ""
    for token in re.findall(r'"[^"]*"?|\^.?|.', line):
        assert token not in "&|<>", "cmd.exe would split the command here"
        passed += token.removeprefix("^")

    words = [None]
    quoted = False
    for token in re.findall(r'\\*"|.', passed):  # The C runtime's rules.
        if token in " \t" and not quoted:
            words.append(None)
            continue
        if token.endswith('"'):
            slashes, literal = divmod(len(token) - 1, 2)
            quoted ^= not literal
            token = "\\" * slashes + '"' * literal
        words[-1] = (words[-1] or "") + token
    return [word for word in words if word is not None]


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(shell, "sys", types.SimpleNamespace(platform="win32"))


def write_table(name, rng, n_rows):
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("wb") as file:
        pl.DataFrame(rng.random((n_rows, 2)), ["x", "y"]).write_csv(file)


def command_in(report):
    return html.unescape(re.search('id="command">(.*?)<', Path(report).read_text())[1])


def test_patterns_are_expanded_in_order(hebbkit, rng):
    for name in ("b.csv", "a.csv", "c.txt"):
        write_table(f"run[1]/{name}", rng, 10)
    hebbkit("map run[1]/*.csv --shape 2*3 --out o")
    assert pl.read_csv("o/rows.csv")["file"].str.slice(-5).to_list() == (
        ["a.csv"] * 10 + ["b.csv"] * 10
    )
    assert "*.csv" not in command_in("o/report.html")
    hebbkit("apply o/model.safetensors run[1]/?.*")
    assert pl.read_csv("a-rows.csv").height == 30
    assert "*.tsv does not exist" in hebbkit("map *.tsv", 1)
    assert with_address(["--scheduler", "run[1]/*.csv"]) == ["--scheduler", "local", "run[1]/*.csv"]


def test_brackets_are_taken_literally(hebbkit, rng):
    write_table("d1.csv", rng, 10)
    assert "d[1].csv does not exist" in hebbkit("map d[1].csv", 1)
    write_table("d[1].csv", rng, 20)
    assert "20 rows" in hebbkit("map d[1].csv")


@given(st.lists(st.text("a1 \\\"%^&|<>(),;='é", max_size=8), max_size=3), st.booleans())
@example([AWKWARD, "C:\\my data\\", 'a "b" & c', ""], False)
@example([AWKWARD, "%1", "\\%PATH%\\"], True)
def test_any_words_pass_through_cmd(words, script):
    line = " ".join(shell._quoted_for_cmd(word, script) for word in words)
    assert through_cmd(line, script) == words


def test_the_model_of_cmd_splits_as_windows_documents():
    assert through_cmd(r'a\\\b d"e f"g h') == [r"a\\\b", "de fg", "h"]
    assert through_cmd(r'a\\\\"b c" d') == [r"a\\b c", "d"]
    assert through_cmd(shlex.join(["a b"])) == ["'a", "b'"]


@pytest.mark.usefixtures("windows")
def test_the_report_and_the_hint_quote_for_cmd(hebbkit, rng, monkeypatch):
    write_table(f"{AWKWARD}.csv", rng, 20)
    words = ["map", f"{AWKWARD}.csv", "--out", AWKWARD, "--columns", "x,y"]

    def interrupt(model, X, restarts, **options):
        model.fit(X, callback=bool, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("hebbkit.cli.maps._trained", interrupt)
        hint = hebbkit(words, 130).partition("To resume, run: ")[2].strip()
    assert through_cmd(hint) == ["hebbkit", *words, "--resume"]
    hebbkit(through_cmd(hint)[1:])
    assert through_cmd(command_in(f"{AWKWARD}/report.html")) == ["hebbkit", *words]


@pytest.mark.usefixtures("windows")
def test_the_command_log_is_a_batch_file(hebbkit):
    hebbkit(["project", "examples", AWKWARD])
    words = ["tlearn", "-f", f"{AWKWARD}/pa", "-s", "2", "-S", "1"]
    hebbkit(words)
    line = Path(AWKWARD, "pa.cmd").read_text().strip()
    assert through_cmd(line, script=True) == ["hebbkit", *words]
