import numpy as np
import pytest
from sklearn import datasets

from hebbkit.io.examples import example_table


@pytest.mark.parametrize("name", ["wine", "iris", "digits"])
def test_an_example_is_what_scikit_learn_loads(name):
    expected = getattr(datasets, f"load_{name}")()
    cells = example_table(name).cells
    assert cells.columns == [*expected.feature_names, "class"]
    np.testing.assert_array_equal(cells.drop("class"), expected.data)
    classes = cells["class"].str.strip_prefix("digit ")
    np.testing.assert_array_equal(classes, expected.target_names[expected.target].astype(str))
