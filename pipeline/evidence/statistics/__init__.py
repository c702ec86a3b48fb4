"""The statistics of a comparison, as pure functions of arrays.

Values are minimized. A run that failed or found nothing feasible is `inf`, and so ranks worst; a
run that has no score, because it is skipped or missing, is NaN. A *suite* is an array of shape
(problems, arms, seeds). Every resample is seeded, so the same input gives the same output.
"""

from evostudy.pipeline.evidence.statistics._anytime import (
    expected_running_time,
    first_hits,
    runtime_ecdf,
    value_at,
)
from evostudy.pipeline.evidence.statistics._arrays import Floats
from evostudy.pipeline.evidence.statistics._effects import Effects, improvement_probability
from evostudy.pipeline.evidence.statistics._estimates import (
    Estimate,
    interquartile_mean,
    mean,
    median,
    quartiles,
    wilson_interval,
)
from evostudy.pipeline.evidence.statistics._fronts import (
    attainment_surface,
    hypervolume,
    igd_plus,
    inside_reference,
)
from evostudy.pipeline.evidence.statistics._pairs import (
    PairTest,
    compare_pairs,
    holm,
    seeds_needed,
)
from evostudy.pipeline.evidence.statistics._rank_tests import rank_sum_test, signed_rank_test
from evostudy.pipeline.evidence.statistics._ranks import mean_ranks, problem_ranks
from evostudy.pipeline.evidence.statistics._resampling import RESAMPLES

__all__ = [
    "RESAMPLES",
    "Effects",
    "Estimate",
    "Floats",
    "PairTest",
    "attainment_surface",
    "compare_pairs",
    "expected_running_time",
    "first_hits",
    "holm",
    "hypervolume",
    "igd_plus",
    "improvement_probability",
    "inside_reference",
    "interquartile_mean",
    "mean",
    "mean_ranks",
    "median",
    "problem_ranks",
    "quartiles",
    "rank_sum_test",
    "runtime_ecdf",
    "seeds_needed",
    "signed_rank_test",
    "value_at",
    "wilson_interval",
]
