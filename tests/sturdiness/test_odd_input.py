"""Odd rows and settings give a finite answer or a clear error, and never change the input."""

import contextlib
import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import hebbkit as hk
from tests.zoo import BITS, EPISODES, SIGNS, TABLE, ZOO, X

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

PAIRED = ("associator", "bidirectional", "network", "leabra")
OWN_INPUT = {
    "rescorla-wagner": ("3 A+",),
    "action-values": ([0, 1],),
    "temporal-difference": (EPISODES,),
    **dict.fromkeys(
        ["ocular-dominance", "elastic-net", "kohonen-orientation", "kohonen-colours"], ()
    ),
}
MODELS = [name for name in ZOO if name not in ("pieces", "kohonen-chain")]
ODD_SETTINGS = [None, 0, -1, 0.5, np.nan, np.inf, "nonsense", True, 10**15]


def arguments(name, rows):
    if name.startswith(PAIRED):
        return rows, rows
    return (rows, np.arange(len(rows)) % 2) if name.startswith("som-") else (rows,)


@st.composite
def odd_rows(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    shape = draw(st.sampled_from([1, 2, 3, 12])), draw(st.sampled_from([1, 2, 14, 33]))
    rows = draw(
        st.sampled_from(
            [
                rng.normal(size=shape),
                rng.integers(2, size=shape),
                np.sign(rng.normal(size=shape)),
                np.zeros(shape),
                np.ones(shape),
            ]
        )
    ) * draw(st.sampled_from([1.0, 1.0, 1.0, 1e-30, 1e30, 1e-300, 1e300]))
    rows[-1, -1] = draw(st.sampled_from([*[rows[-1, -1]] * 4, np.nan, np.inf, 1e18]))
    with np.errstate(all="ignore"):
        return rows.astype(draw(st.sampled_from("ddfeb?")), order=draw(st.sampled_from("CF")))


@pytest.mark.parametrize("name", [name for name in MODELS if name not in OWN_INPUT])
def test_odd_rows(name):
    blank = clone(ZOO[name][0]())

    @settings(max_examples=settings().max_examples // 2)
    @given(odd_rows())
    def check(rows):
        before = rows.copy()
        # What is checked is the answer, whatever NumPy says on the way to it.
        with contextlib.suppress(hk.InputError), np.errstate(all="ignore"):
            model = clone(blank).fit(*arguments(name, rows))
            answer = (model.predict if hasattr(model, "predict") else model.transform)(rows)
            assert len(answer) == len(rows)
            assert np.isfinite(answer).all() or np.isnan(rows.astype(float)).any()
        np.testing.assert_array_equal(rows, before)

    check()


@pytest.mark.parametrize("name", MODELS)
def test_odd_settings(name):
    blank, failures = clone(ZOO[name][0]()), []
    rows = (
        TABLE
        if name.startswith("table")
        else SIGNS
        if name in ("hopfield", "dense-memory")
        else BITS
    )
    rows = X[:, :2] if name == "lateral-ring" else rows
    given = OWN_INPUT.get(name, arguments(name, rows))
    quick = (
        {"callback": lambda _: True}
        if "callback" in inspect.signature(blank.fit).parameters
        else {}
    )
    for setting in blank.get_params(deep=False):
        for value in ODD_SETTINGS:
            try:
                model = clone(blank).set_params(**{setting: value}).fit(*given, **quick)
                if name not in OWN_INPUT and value != ODD_SETTINGS[-1]:
                    (model.predict if hasattr(model, "predict") else model.transform)(rows)
            except hk.InputError:
                pass
            except Exception as error:
                failures.append(f"{setting}={value!r}: {error!r:.90}")
    assert not failures, "\n".join(failures)
