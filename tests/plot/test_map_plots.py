import numpy as np
import pytest
from matplotlib.figure import Figure

import hebbkit as hk
from hebbkit.views.maps import raster


def drawn(ax):
    sheet = ax.collections[0]
    return np.array(
        [path.vertices[:-1].mean(axis=0) for path in sheet.get_paths()]
    ), sheet.get_array()


@pytest.mark.parametrize("side", [4, 5])
def test_the_u_matrix_lights_the_cells_that_touch_on_the_page(side):
    codebook = np.zeros((side, side, 1))
    codebook[2, 2] = 1
    centres, values = drawn(hk.plot.u_matrix(hk.SOM.from_codebook(codebook)))
    near = np.linalg.norm(centres - centres[2 * side + 2], axis=1) < 1.01
    np.testing.assert_array_equal(values > 0, near)


def test_hits_mark_row_1_column_2_on_the_given_axes():
    som, ax = (
        hk.SOM.from_codebook(np.arange(6)[:, None], (2, 3), lattice="rect"),
        Figure().subplots(),
    )
    assert hk.plot.hits(som, [[5]], ax=ax) is ax
    centres, values = drawn(ax)
    np.testing.assert_allclose(centres[values == 1], [[2, 1]])
    assert ax.yaxis_inverted()


def test_planes_show_original_units_and_literal_names(rng):
    model = hk.TableMap().fit({r"$\bad$": rng.normal(500, 5, 99), "b": rng.random(99)})
    figure = hk.plot.planes(model)
    figure.draw_without_rendering()
    np.testing.assert_array_equal(drawn(figure.axes[0])[1], model.prototypes_[:, 0])
    with pytest.raises(hk.InputError, match="no feature 'c'"):
        hk.plot.plane(model, "c")


@pytest.mark.parametrize("lattice", ["hex", "rect"])
def test_the_raster_gives_each_cell_an_equal_area(lattice):
    pixels = raster(hk.Grid((3, 5), lattice), 300)
    areas = np.bincount(pixels[pixels >= 0])
    np.testing.assert_allclose(areas, np.full(15, areas.mean()), rtol=0.04)
