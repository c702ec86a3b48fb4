"""The ventilation and trebuchet simulators, in CPU time on one core: python -m benchmarks.machines

Run it from the repository's root, since the plain references are those of the tests. Each ratio is
the best of three interleaved rounds on the same random designs.
"""

import re
import time
from collections.abc import Callable
from typing import Any

from benchmarks.optimizer_runs import SCRATCH, report

# isort: split
import numba
import numpy as np

from evostudy.native.simulators import lattice_boltzmann
from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.study import load_study
from evostudy.pipeline.user_code import fresh_user_code
from evostudy.studies.room_ventilation import simulation
from evostudy.studies.room_ventilation.room import Design, Room
from evostudy.studies.trebuchet import model as trebuchet
from tests.studies_reference import plain_trebuchet, plain_ventilation

TARGET_RATE = 70
"""Twice the published 35 designs a second on each core."""

# Floating-point arithmetic, as x86-64 and then ARM spell it.
_ARITHMETIC = r"\tv?f?n?(?:add|sub|mul|div|madd|msub|mla|mls)\d*"
_PACKED = re.compile(_ARITHMETIC + r"(?:pd\s|\.2d|\s+v\d+\.2d)")
_SCALAR = re.compile(_ARITHMETIC + r"(?:sd\s|\s+d\d)")


def seconds(**contenders: Callable[[], Any]) -> dict[str, float]:
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(3):
        for name, contender in contenders.items():
            began = time.process_time()
            contender()
            best[name] = min(best[name], time.process_time() - began)
    return best


def ventilation() -> None:
    study = load_study("room_ventilation", ["budget=full"])
    spec, method = study.problems["room"].spec, study.arms["mode"].method
    releases = spec.parameters["releases"]
    with fresh_user_code(study.root):
        for evaluations in (128, 2048):  # The first run loads the kernels.
            request = RunRequest(spec, 1, Budget(evaluations=evaluations), study.root, SCRATCH)
            began = time.process_time()
            outcome = method.run(request)
    rate = evaluations / (time.process_time() - began)
    steps = outcome.details["flow_steps"] / evaluations
    figure = f"{rate:.0f} designs/s, at {steps:.0f} flow and 3 x 600 pollutant steps each"
    report("ventilation, a whole MODE run", figure, f"{TARGET_RATE}", rate >= TARGET_RATE)

    points = np.random.default_rng(1).uniform(spec.lower, spec.upper, (8, len(spec.lower)))
    designs = [Design(*x) for x in points]

    def at_step_limit() -> None:
        for room in (Room(design, 40) for design in designs):
            flow = simulation.solve_flow(room.solid, room.design.inlet_speed, 800, tolerance=0.0)
            assert flow.steps == 800
            for release in releases:
                simulation.disperse(room, flow, release)

    times = seconds(
        limit=at_step_limit,
        ours=lambda: [simulation.simulate(Room(design, 40), releases) for design in designs],
        plain=lambda: [plain_ventilation.score(Room(design, 40), releases) for design in designs],
    )
    rate = len(designs) / times["limit"]
    label = "ventilation, every flow run to its limit of 800 steps"
    report(label, f"{rate:.0f} designs/s", f"{TARGET_RATE}", rate >= TARGET_RATE)
    print(f"ventilation: {times['plain'] / times['ours']:.0f} times as fast as plain NumPy")


def vectorization() -> None:
    """Cached code cannot be inspected, so the kernels are compiled again."""
    for kernel in (lattice_boltzmann.settle_flow, lattice_boltzmann.carry_scalar):
        fresh, signature = numba.njit(kernel.py_func, error_model="numpy"), kernel.signatures[0]
        fresh.compile(signature)
        # The sweep has no branch, so it is one block: that with the most arithmetic on vectors.
        blocks = re.split(r"^\.?LBB\w+:", fresh.inspect_asm(signature), flags=re.MULTILINE)
        packed, scalar = max((len(_PACKED.findall(b)), len(_SCALAR.findall(b))) for b in blocks)
        figure = f"{packed} arithmetic instructions on vectors, {scalar} on single numbers"
        report(f"sweep of {kernel.__name__}", figure, "only vectors", packed > 0 and scalar == 0)


def throws() -> None:
    study = load_study("trebuchet", [])
    with fresh_user_code(study.root):
        problem = study.problems["throw"].spec.load(study.root).probed()
        assert problem.compiled is not None, problem.why_interpreted
        # The reference holds only for an arm that rises until it releases, as these do.
        points = trebuchet.INITIAL * np.random.default_rng(1).uniform(0.8, 1.2, (40, 8))
        times = seconds(
            ours=lambda: problem.values(points),
            python=lambda: problem.interpret(points),
            plain=lambda: [plain_trebuchet.throw(x) for x in points],
        )
    print(
        f"trebuchet: {len(points) / times['ours']:,.0f} throws/s; "
        f"{times['plain'] / times['ours']:.0f} times as fast as SciPy's integrator, and "
        f"{times['python'] / times['ours']:.0f} times as fast as the same code uncompiled"
    )


if __name__ == "__main__":
    ventilation()
    vectorization()
    throws()
