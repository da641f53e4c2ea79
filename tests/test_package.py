import subprocess
import sys

import pytest

import hebbkit as hk


@pytest.mark.parametrize(
    "code",
    ["import hebbkit", "from hebbkit.cli import app; app(['--help'], standalone_mode=False)"],
)
def test_starting_loads_nothing_heavy(code):
    check = "; import sys; assert not {'numba', 'sklearn', 'numpy', 'polars'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code + check], check=True, capture_output=True)


def test_every_public_name_resolves_and_is_documented():
    assert all(getattr(hk, name).__doc__ for name in hk.__all__)
    assert callable(hk.report)
