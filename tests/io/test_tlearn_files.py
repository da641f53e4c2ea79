import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hebbkit import Architecture, InputError, Network
from hebbkit.core.errors import FileWarning
from hebbkit.io.tlearn import numbers
from hebbkit.io.tlearn.configuration import Configuration, format_cf, parse_cf
from hebbkit.io.tlearn.project import BUNDLED, Project
from hebbkit.io.tlearn.tokens import compact

HEAD = "NODES:\nnodes = 4\ninputs = 3\noutputs = 1\noutput node is 4\nCONNECTIONS:\ngroups = 1\n"
CF = HEAD + (
    "1-4 from 0\n1,3 from i1-i3 = group 1\n4 from 1-3 = -1 & 2.\n2 from 4 = recurrent\n"
    "1,3 from 2,4 = 1 & 1 fixed one-to-one\ngroup 1 = fixed\nSPECIAL:\nlinear = 1-2\nbinary = 2\n"
    "selected = 1-3\nweight_limit = 0.25\n"
)
WIRING = parse_cf(CF, "x.cf").architecture
WTS = numbers.format_wts(Network(WIRING, random_state=0).start().weights_, 7)
READERS = {
    CF: lambda text: Network(parse_cf(text, "x").architecture).start(),
    "distributed\n2\n1 0 .5\n0 1 1\n": lambda text: numbers.parse_data(text, "x", 3),
    "localist\n2\n1,3\n2-3\n": lambda text: numbers.parse_data(text, "x", 3),
    "distributed\n2\n0 1 *\n2 0 1\n": lambda text: numbers.parse_teach(text, "x", 2, 3),
    "2\n0\n3\n": lambda text: numbers.parse_reset(text, "x", 5),
    WTS: lambda text: numbers.parse_wts(text, "x", WIRING),
}


def assert_same(a, b):
    np.testing.assert_equal(tuple(a.architecture.links), tuple(b.architecture.links))
    assert (repr(a.architecture), a.selected, a.weight_limit) == (
        repr(b.architecture),
        b.selected,
        b.weight_limit,
    )


def test_statements_accumulate():
    links = {(r, s): rest for r, s, *rest in zip(*WIRING.links, strict=True)}
    assert WIRING.kinds == ["linear", "binary", "logistic", "logistic"]
    assert links[0, 1] == [True, False, 1, -np.inf, np.inf]
    assert links[2, 7] == links[0, 5] == [True, False, 0, 1, 1]
    assert (0, 7) not in links
    assert links[1, 7][1]


@pytest.mark.parametrize(
    "text",
    [
        CF.upper(),
        CF.replace("\n", " "),
        CF.replace(" = ", "=").replace(" & ", "&"),
        CF.replace(",", " , ").replace("1-4", "1 - 4"),
        CF + "\x1a",
    ],
)
def test_spacing_and_case(text):
    assert_same(parse_cf(text, "x"), parse_cf(CF, "x"))


def in_dialect(rows, localist, stamped):
    """Patterns as hebbkit writes them, or in a dialect that it only reads."""
    kind, count, *lines = numbers.format_patterns(rows).splitlines()
    if localist:
        kind = "localist"
        lines = [compact(np.flatnonzero(row) + 1) if row.any() else "0" for row in rows]
    if stamped:
        lines = [f"{index} {line}" for index, line in enumerate(lines)]
    return "\n".join([kind, count, *lines, ""])


@given(st.integers(0, 10**6))
def test_writing_then_reading_is_the_identity(seed):
    rng = np.random.default_rng(seed)
    wiring = Architecture(4, 6, rng.choice(6, 2)).set_kind(rng.choice(6, 2), "bipolar")
    for extra in rng.choice(
        [{}, {"fixed": True}, {"group": 2}, {"recurrent": True}, {"bounds": (-rng.random(), 1e-7)}],
        6,
    ):
        wiring.connect(
            rng.choice(6, 3),
            inputs=rng.choice(4, 2),
            nodes=rng.choice(6, 3),
            bias=rng.random() < 0.5,
            **extra,
        )
    original = Configuration(wiring, [1, 4], rng.random())
    assert_same(parse_cf(format_cf(original), "x"), original)
    weights = Network(wiring, random_state=seed).start().weights_
    np.testing.assert_allclose(
        numbers.parse_wts(numbers.format_wts(weights, 5), "x", wiring)[0],
        weights,
        atol=5e-7,
        rtol=0,
    )
    for rows, localist in (
        (rng.choice([rng.normal(), 0, 1, np.nan], (4, 3)), False),
        (rng.integers(2, size=(4, 3)), True),
    ):
        for stamped in (False, True):
            np.testing.assert_array_equal(
                numbers.parse_teach(in_dialect(rows, localist, stamped), "x", 3, 4),
                rows,
            )
    np.testing.assert_array_equal(numbers.parse_data(in_dialect(rows, True, False), "x", 3), rows)
    assert numbers.parse_reset(numbers.format_reset([0, 2]), "x", 4) == [0, 2]


@settings(max_examples=600)
@given(st.sampled_from(list(READERS)), st.data())
def test_a_mutated_file_gives_a_result_or_a_located_error(text, data):
    read, words = READERS[text], re.split(r"(\s+)", text)
    junk = st.sampled_from(
        [
            "",
            "\n",
            "0",
            "-1",
            "9" * 12,
            "9" * 5000,
            "1e999",
            "nan",
            "*",
            "=",
            "i0",
            "3-1",
            ",",
            "é",
            "²",
            "#",
            *words,
        ]
    )
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(junk)
    with warnings.catch_warnings(action="ignore", category=FileWarning):
        try:
            read("".join(words[: data.draw(st.sampled_from([None, None, len(words) // 2]))]))
        except InputError as error:
            assert re.match(r"x, line \d+: ", str(error))  # noqa: PT017


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1-5 from 0", "line 8: expected a list of nodes within 1-4"),
        (HEAD + "1 form i1", "line 8: .*Did you mean 'from'"),
        (HEAD + "\n1 from i1-2", "line 9: expected a list of inputs"),
        (HEAD + "1 from 2 = group 2", "groups = 1"),
        (HEAD + "1-2 from 3 = 1 & 1 fixed one-to-one", "as many sources"),
        (HEAD.replace("is 4", "is 3-4"), "line 5: 2 output nodes"),
        (HEAD.replace("nodes = 4", "nodes = 900000"), "limit"),
    ],
)
def test_errors_in_a_configuration(text, message):
    with pytest.raises(InputError, match=message):
        parse_cf(text, "x.cf")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("distributed\n3\n0 1\n1 1 0\n1 0\n", "line 4: this row has 3 values, but 2"),
        ("distributed\n2\n0 1 1\n1 1 0\n", "line 3: this row has 3 values"),
        ("distributed\n9999999\n0 1\n", "line 2: the count says 9,999,999"),
        ("localist\n1\n3\n", "line 3: expected a list of inputs within 0-2"),
        ("distributed\n1\n0 O\n", "line 3: expected a number, but found 'o'"),
    ],
)
def test_errors_in_patterns(text, message):
    with pytest.raises(InputError, match=message):
        numbers.parse_data(text, "x.data", 2)


def test_targets_persist_and_start_as_dont_cares():
    stamped = numbers.parse_teach("localist 2 1 2 3 1,2", "x", 2, 5)
    np.testing.assert_equal(stamped, [[np.nan] * 2, [0, 1], [0, 1], [1, 1], [1, 1]])
    with pytest.warns(FileWarning, match="last is kept"):
        assert numbers.parse_teach("distributed 2 0 1", "x", 1, 3).tolist() == [[0], [1], [1]]


def test_what_is_ignored_or_assumed_is_said():
    with pytest.warns(FileWarning, match="Did you mean 'linear'"):
        parse_cf(CF + "liner = 3", "x")
    with pytest.warns(FileWarning, match="weight 1"):
        parse_cf(HEAD + "1 from 2 = fixed one-to-one SPECIAL:", "x")
    with pytest.raises(InputError, match="cut short"):
        numbers.parse_wts(WTS[:-20], "x", WIRING)


def test_a_created_project_reads_back():
    letters = Project.open(BUNDLED / "letters")
    Project.create("copy", letters.configuration, letters.inputs(), letters.targets(), [0, 5])
    copy = Project.open("copy")
    assert (copy.targets() == letters.targets()).all()
    assert copy.resets() == [0, 5]
    assert (copy.network(random_state=0).weights_ == letters.network(random_state=0).weights_).all()
