import numba
import numpy as np
from scipy import stats

from evostudy.native.draws import below, new_stream, normal, split_mix, uniform


@numba.njit
def sample(stream, count):
    rows = np.empty((3, count))
    for i in range(count):
        rows[0, i], rows[1, i], rows[2, i] = normal(stream), uniform(stream), below(stream, 7)
    return rows


def test_the_first_draw_is_the_published_one():
    assert split_mix(1234567) == 6457827717110365317


def test_draws_follow_their_distributions():
    normals, uniforms, picks = sample(new_stream(1), 1_000_000)
    edges = [-np.inf, *np.linspace(-4, 4, 81), np.inf]
    expected = np.diff(stats.norm.cdf(edges)) * len(normals)
    assert stats.chisquare(np.histogram(normals, edges)[0], expected).pvalue > 0.001
    assert stats.kstest(uniforms, "uniform").pvalue > 0.001
    assert stats.chisquare(np.bincount(picks.astype(int), minlength=7)).pvalue > 0.001
