"""Runs one cell in this process, the way a worker does."""

import csv
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from evostudy.pipeline.methods import Budget, Method, RunRequest
from evostudy.pipeline.optimizers import OPTIMIZERS, parse_user_optimizer
from evostudy.pipeline.problems.numeric import NUMERIC_PROBLEMS
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.settings import parse_settings
from evostudy.pipeline.user_code import fresh_user_code

SPHERE = {"kind": "sphere", "dimension": 4}


@dataclass
class Cell:
    method: Method
    request: RunRequest
    outcome: Outcome | None = None

    def run(self):
        with fresh_user_code(self.request.root, self.request.seed):
            self.outcome = self.method.run(self.request)
        return self

    @property
    def execution(self):
        return self.outcome.details["objective_execution"]

    @property
    def curve(self):
        """(evaluations, best) rows of the convergence table."""
        with (self.request.folder / "convergence.csv").open() as file:
            rows = list(csv.DictReader(file))
        return [
            (int(row["evaluations"]), float(row["best_quality"]) if row["best_quality"] else None)
            for row in rows
        ]


def problem_of(fields):
    fields = dict(fields)
    return parse_settings(fields, NUMERIC_PROBLEMS[fields.pop("kind")], "problem")


def method_of(arm):
    fields = {"method": arm} if isinstance(arm, str) else dict(arm)
    name = fields.pop("method")
    if name in OPTIMIZERS:
        return parse_settings(fields, OPTIMIZERS[name], "arm")
    return parse_user_optimizer(name, fields, "arm")


def cell(root, arm="de", problem=SPHERE, evaluations=300, seed=1, **limits):
    method, budget = method_of(arm), Budget(evaluations=evaluations, **limits)
    method.check(root, budget)
    folder = Path(tempfile.mkdtemp(dir=root))
    return Cell(method, RunRequest(problem_of(problem), seed, budget, root, folder, "digest"))


def run(*arguments, **options):
    return cell(*arguments, **options).run()


def write(root, name, source):
    (root / name).write_text("import math\nimport numpy as np\n" + textwrap.dedent(source))


def function(root, source, **fields):
    """A problem over [-5, 5] in three dimensions, whose objective is `loss` in the source."""
    write(root, "model.py", source)
    box = {"lower": -5, "upper": 5, "dimension": 3}
    return {"kind": "function", "objective": "model.py:loss", **box, **fields}
