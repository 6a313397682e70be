import pytest

from apu_sklearn._ratios.trees import default_forest, importances_of


@pytest.mark.parametrize(("y", "wanted"), [([0, 0, 1, 1], [1, 0]), ([0, 1, 0, 1], [0, 0])])
def test_only_a_column_whose_splits_gain_is_important(y, wanted):
    forest = default_forest(2).fit([[0, 7], [0, 7], [1, 7], [1, 7]] * 3, y * 3)
    assert importances_of(forest).tolist() == wanted
