"""The models of three reference studies, in CPU time: python -m benchmarks.learning_and_antennas

Run it from the repository's root, since the plain references are those of the tests.
"""

import time

from benchmarks.machines import seconds
from benchmarks.optimizer_runs import SCRATCH, report

# isort: split
import numba
import numpy as np

from evostudy.native.simulators.cartpole import STEPS, draw_scenarios
from evostudy.native.simulators.linear_array import measure_beams
from evostudy.pipeline.methods import RunRequest
from evostudy.pipeline.study import load_study
from evostudy.pipeline.user_code import fresh_user_code
from evostudy.studies.hyperparameters import dataset, forest
from evostudy.studies.phased_array import faults, starts
from evostudy.studies.phased_array import model as array
from evostudy.studies.policy_search import model as policy
from tests.native import reference_cartpole
from tests.studies_reference import plain_array, plain_forest

ROLLOUT_TARGET = 80_000
"""Twice the published 40,000 a second on each core."""


def cartpole() -> None:
    """Whole runs, counted in simulated steps so that episodes which end early do not flatter."""
    study = load_study("policy_search", ["budget=full"])
    arm = study.arms["pgpe"]
    for name, problem in study.problems.items():
        rates = []
        for seed in (1, 2, 3):
            request = RunRequest(problem.spec, seed, arm.budget, study.root, SCRATCH)
            with fresh_user_code(study.root):
                began = time.process_time()
                outcome = arm.method.run(request)
            rates.append(outcome.details["simulated_steps"] / STEPS / (time.process_time() - began))
        label = f"cart-pole, a whole PGPE run on {name} scenarios"
        figure = f"{max(rates):,.0f} full-length rollouts/s"
        report(label, figure, f"{ROLLOUT_TARGET:,}", max(rates) >= ROLLOUT_TARGET)
    weights, scenarios = np.array(outcome.winner.x), draw_scenarios(1, 32)
    times = seconds(
        ours=lambda: policy.on_training_scenarios(weights, 1, len(scenarios)),
        plain=lambda: reference_cartpole.score(weights, scenarios),
    )
    print(f"cart-pole: {times['plain'] / times['ours']:,.0f} times as fast as plain Python")


def phased_array() -> None:
    cases = faults.training_cases(1)
    settings = [array.setting_of(x, "codebook") for x in starts.starts("codebook")]
    times = seconds(
        ours=lambda: [setting.beams(cases) for setting in settings],
        plain=lambda: [
            plain_array.beams(cases.gains * setting.excitations, setting.positions, cases.points)
            for setting in settings
        ],
    )
    print(
        f"phased array: {len(settings) / times['ours']:,.0f} settings/s, each under 49 faults; "
        f"{times['plain'] / times['ours']:.0f} times as fast as plain NumPy"
    )
    # Cached code cannot be inspected, so the kernel is compiled again.
    fresh, signature = numba.njit(measure_beams.py_func), measure_beams.signatures[0]
    fresh.compile(signature)
    count = fresh.inspect_llvm(signature).count("call <4 x double> @llvm.fma")
    report("phased array", f"{count} multiply-adds on vectors", "some", count > 0)


def trees(rows: int) -> None:
    configuration = forest.Configuration.decode(np.full(8, 0.5), 256)
    task = configuration, dataset.draw_rows(1, rows), dataset.draw_rows(2, rows // 4), 1
    times = seconds(
        ours=lambda: forest.fit_and_predict(*task), plain=lambda: plain_forest.votes(*task)
    )
    print(
        f"forest on {rows:,} rows: {configuration.trees / times['ours']:,.0f} trees/s; "
        f"{times['plain'] / times['ours']:.1f} times as fast as scikit-learn's bagging of them"
    )


if __name__ == "__main__":
    cartpole()
    phased_array()
    trees(192)
    trees(4800)
