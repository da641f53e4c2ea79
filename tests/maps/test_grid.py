import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from hebbkit import Grid, InputError
from hebbkit.maps import neighbourhood
from hebbkit.maps.neighbourhood import Bubble, Gaussian, Smoother


@st.composite
def grids(draw):
    rows, columns = draw(st.integers(1, 7)), draw(st.integers(1, 7))
    lattice, wrap = draw(st.sampled_from(["hex", "rect"])), draw(st.booleans())
    rows += wrap and lattice == "hex" and rows > 1 and rows % 2
    return Grid((rows, columns), lattice, wrap)


def all_squared(grid):
    units = np.arange(grid.n_units)
    return grid.squared_distances(units[:, None], units)


@pytest.mark.parametrize("shape", [(4, 4), (4, 5), (5, 4)])
def test_interior_hex_units_have_six_neighbours(shape):
    positions = Grid(shape).positions
    distances = np.sort(cdist(positions, positions)).reshape(*shape, -1)[1:-1, 1:-1]
    np.testing.assert_allclose(distances[..., 1:7], 1)
    np.testing.assert_allclose(distances[..., 7], np.sqrt(3))
    assert positions[shape[1], 0] == 0.5


@given(grids())
def test_distances_are_those_of_the_positions(grid):
    height = grid.shape[0] * (np.sqrt(0.75) if grid.lattice == "hex" else 1)
    turns = (-1, 0, 1) if grid.wrap else (0,)
    copies = [
        grid.positions + np.array([x * grid.shape[1], y * height]) for x in turns for y in turns
    ]
    expected = np.min([cdist(grid.positions, copy) for copy in copies], axis=0)
    np.testing.assert_allclose(all_squared(grid), expected**2, atol=1e-12)
    np.testing.assert_array_equal(grid.edges, np.argwhere(np.triu(np.isclose(expected, 1))))


@given(grids(), st.sampled_from([Gaussian(), Bubble()]), st.sampled_from([0.3, 1, 3**0.5, 2, 9]))
def test_smoothing_and_stencils_equal_the_full_matrix(grid, shape, sigma):
    weights, smoother = shape(all_squared(grid), sigma), Smoother(grid, shape)
    values = np.random.default_rng(0).normal(size=(grid.n_units, 3))
    np.testing.assert_allclose(smoother.smooth(values, sigma), weights @ values, atol=1e-12)
    (rows, columns), stencil = grid.shape, smoother.stencil(sigma)
    for unit, (row, column) in enumerate(np.ndindex(grid.shape)):
        around = stencil[row % grid.period, rows - 1 - row :, columns - 1 - column :]
        np.testing.assert_allclose(around[:rows, :columns].ravel(), weights[unit])


def test_long_sides_are_smoothed_in_blocks(monkeypatch, rng):
    monkeypatch.setattr(neighbourhood, "_BLOCK", 4)
    grid, values = Grid((10, 9)), rng.normal(size=(90, 2))
    expected = Gaussian()(all_squared(grid), 2) @ values
    np.testing.assert_allclose(Smoother(grid, Gaussian()).smooth(values, 2), expected)


def test_gaussian_values_and_bubble_radius():
    np.testing.assert_allclose(Gaussian()(np.array([0, 1, 4]), 1), [1, 0.6065, 0.1353], atol=1e-4)
    assert Bubble()(all_squared(Grid((5, 5)))[12], np.sqrt(3)).sum() == 13


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((10,), "rows, columns"),
        (((0, 3),), "whole number"),
        (((2.5, 3),), "whole number"),
        (((5000, 5000),), "limit"),
        (((3, 3), "hex", True), "even number of rows"),
        (((3, 3), "Rect"), "Did you mean 'rect'"),
    ],
)
def test_impossible_grids(arguments, message):
    with pytest.raises(InputError, match=message):
        Grid(*arguments)
