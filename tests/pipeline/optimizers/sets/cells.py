"""A problem that serves every kind of arm, and ways to read what a run made of it."""

import ast

import numpy as np

from evostudy.pipeline.results import decode_table
from tests.pipeline.optimizers.running import function

MODEL = """
    import time

    def exact(x):
        return x[0] ** 2 + x[1] ** 2 + 1, (x[0] - 2) ** 2 + x[2] ** 2, x[0] - 1.5, x[0], x[1], 3.0

    def loss(x):
        with open(__file__ + ".calls", "a") as log:
            print(x.tolist(), file=log)
        return exact(x)

    def shifted(x):
        return exact(x + np.array([0.5, 0, 0]))

    def slow(x):
        time.sleep(0.01)
        return exact(x)

    def infeasible(x):
        return 1.0, 1.0, 1 + abs(x[0]), 0.0, 0.0, 3.0

    def invalid(x):
        return 1.0, math.nan, -1.0, 0.0, 0.0, 3.0

    def holes(x):
        a, b, limit, u, v, work = loss(x)
        return a, 1e99 if x[1] > 3 else b, limit, math.nan if x[1] < -3 else u, v, work

    def pocket(x):
        a, b, _, u, v, work = exact(x)
        return a, b, np.abs(x - 3).max() - 0.05, u, v, work

    def broken(x):
        raise RuntimeError("no licence")

    def starts():
        return [[0.125 * i, 0, 0] for i in range(11)]

    def controls(x):
        return {"codes": [int(x[2]), 7]}
"""
DECLARED = {
    "objectives": ["near", {"name": "far", "label": "Far side", "unit": "m"}],
    "weights": [1, 0.5],
    "constraint_names": ["wall"],
    "descriptors": [{"name": "u", "lower": -4, "upper": 4}, {"name": "v", "lower": 0, "upper": 5}],
    "work": ["simulations"],
    "compile": False,
}


def problem(root, objective="loss", **fields):
    return function(root, MODEL, **DECLARED | {"objective": f"model.py:{objective}"} | fields)


def calls(root):
    log = root / "model.py.calls"
    lines = log.read_text().splitlines() if log.exists() else []
    return np.array([ast.literal_eval(line) for line in lines])


def table(cell, role):
    """An artifact's columns as lists."""
    path = cell.request.folder / cell.outcome.artifacts[role]
    return decode_table(path.read_bytes(), role).to_pydict()


def matrix(columns, prefix):
    return np.array([cells for name, cells in columns.items() if name.startswith(prefix)], float).T


def result(cell):
    return table(cell, "pareto" if cell.outcome.formulation == "mo" else "qd_archive")
