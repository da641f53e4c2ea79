import pytest
from IPython.core.formatters import DisplayFormatter

import hebbkit as hk
from tests.zoo import ZOO, X


def shown(model):
    return DisplayFormatter().format(model)[0]["text/html"]


@pytest.mark.parametrize("name", [name for name in ZOO if name != "pieces"])
def test_each_fitted_model_shows_a_picture(name):
    assert "data:image/png" in shown(ZOO[name][0]())


def test_the_summary_is_text_and_an_unfitted_model_shows_its_settings():
    model = hk.TableMap((2, 3), columns=["<b>"])
    assert "data:image/png" not in shown(model)
    page = shown(model.fit({"<b>": X[:, 0]}))
    assert "A 2 x 3 hex map of 1 feature" in page
    assert "<b>" not in page
