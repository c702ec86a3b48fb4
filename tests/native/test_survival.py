import moocore
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from evostudy.native.costs import INFEASIBLE, INVALID
from evostudy.native.optimizers.survival import survivors

# Few levels, so that ties and repeats are common.
CLOUDS = arrays(
    float,
    st.tuples(st.integers(2, 40), st.integers(2, 5)),
    elements=st.integers(-3, 3),
    fill=st.nothing(),
)


def line(firsts):
    return np.column_stack([firsts, 1 - np.array(firsts)])


@given(CLOUDS, st.data())
def test_fronts_survive_in_order_and_with_the_best_cost(values, data):
    values = np.unique(values, axis=0)[::-1].copy()
    count = data.draw(st.integers(1, len(values)))
    costs = values[:, 0].copy()  # The weights (1, 0, ...) tie points that dominate each other.
    kept = survivors(values, costs, values.shape[1], count)
    depths = moocore.pareto_rank(values)
    assert len(set(kept)) == count
    assert sorted(depths[kept]) == sorted(depths)[:count]
    assert costs[kept[0]] == costs.min()


@given(CLOUDS)
def test_a_repeat_never_displaces_a_point_of_the_front(values):
    front = moocore.filter_dominated(values)
    both = np.concatenate([values, values])
    kept = survivors(both, both.sum(axis=1), both.shape[1], len(front))
    assert sorted(both[kept].tolist()) == sorted(front.tolist())


def test_feasible_points_come_first_and_then_the_least_violation():
    values = np.array([[0.0, 0.0], [np.nan, 0.0], [9.0, 9.0], [0.0, 0.0]])
    costs = np.array([3 * INFEASIBLE, INVALID, 18.0, 2 * INFEASIBLE])
    assert survivors(values, costs, 2, 3).tolist() == [2, 3, 0]


def test_thinning_keeps_the_ends_and_one_of_a_cluster_in_any_units():
    values = line([0.0, 0.25, 0.49, 0.5, 0.52, 0.75, 1.0])
    for units in ([1, 1], [1e-9, 1e9]):
        kept = set(survivors(values * units, np.arange(7.0), 2, 5))
        assert kept > {0, 1, 5, 6}
