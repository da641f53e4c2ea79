"""Odd rows and settings give a finite answer or a clear error, and never change the input."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import hebbkit as hk
from tests.zoo import FITTED, OWN_INPUT, ZOO
from tests.zoo import given as arguments

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MODELS = [name for name in FITTED if name != "kohonen-chain"]
ODD_SETTINGS = [None, 0, -1, 0.5, np.nan, np.inf, "nonsense", True, 10**15]


def should_take(name, rows):
    """Whether rows are of a model's kind and of ordinary size, so that it must not refuse them."""
    values = rows.astype(float)
    sizes = np.abs(values[values != 0])
    if name.startswith(("som", "table-map")) and len(rows) > 1:
        sizes = sizes[~np.isnan(sizes)]  # Maps take missing values, if some row has the feature.
    if not ((sizes > 1e-9) & (sizes < 1e3)).all():
        return False
    are_bits = np.isin(values, (0, 1)).all()
    if name in ("hopfield", "dense-memory", "bidirectional"):
        return are_bits or np.isin(values, (-1, 1)).all()
    if name in ("associator-willshaw", "sparse-autoassociator"):
        return are_bits and values.any()
    if name == "leabra":  # Its inhibition always leaves some outputs on, and some off.
        return are_bits and values.any() and not values.all(axis=1).any()
    if name == "hippocampus":  # Its example has 12 inputs a unit.
        return are_bits and values.any() and rows.shape[1] >= 12
    least_width = {"associator-diluted": 12, "layer": 2, "hebbian-pca": 2}
    return rows.shape[1] >= least_width.get(name, 1)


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
    if name == "table-map":  # Its example names columns, which these rows lack.
        blank.set_params(encode=None, transforms=None)

    @settings(max_examples=settings().max_examples // 2)
    @given(odd_rows())
    def check(rows):
        before = rows.copy()
        excused = () if should_take(name, rows) else (hk.InputError,)
        # What is checked is the answer, whatever NumPy says on the way to it.
        with contextlib.suppress(*excused), np.errstate(all="ignore"):
            model = clone(blank).fit(*arguments(name, rows))
            answer = (model.predict if hasattr(model, "predict") else model.transform)(rows)
            assert len(answer) == len(rows)
            assert np.isfinite(answer).all() or np.isnan(rows.astype(float)).any()
        np.testing.assert_array_equal(rows, before)

    check()


@pytest.mark.parametrize("name", MODELS)
def test_odd_settings(name):
    blank, failures = clone(ZOO[name][0]()), []
    given = arguments(name)
    for setting in blank.get_params(deep=False):
        for value in ODD_SETTINGS:
            try:
                model = (
                    clone(blank).set_params(**{setting: value}).fit(*given, callback=lambda _: True)
                )
                if name not in OWN_INPUT and value != ODD_SETTINGS[-1]:
                    (model.predict if hasattr(model, "predict") else model.transform)(given[0])
            except hk.InputError:
                pass
            except Exception as error:
                failures.append(f"{setting}={value!r}: {error!r:.90}")
    assert not failures, "\n".join(failures)
