import functools
import re

import pytest

from hebbkit import demos


@functools.cache
def outcome(name):
    return demos.find(name)()


@pytest.mark.parametrize("name", demos.DEMOS)
def test_each_demo_measures_what_it_expects(name):
    for label, measured, expected in outcome(name).findings:
        bounds = [float(number) for number in re.findall(r"-?[\d.]+(?:e-?\d+)?", expected)]
        if expected.startswith("below"):
            assert measured < bounds[0], label
        elif expected.startswith("above"):
            assert measured > bounds[0], label
        else:  # "0.4 to 0.6", or one exact number
            assert bounds[0] <= measured <= bounds[-1], label


@pytest.mark.parametrize("name", demos.DEMOS)
def test_each_figure_draws(name):
    result = outcome(name)
    result.figure.draw_without_rendering()
    assert all(ax.get_position().width > 0 for ax in result.figure.axes)
    if result.film:
        result.film.draw(result.film.n_frames - 1)
