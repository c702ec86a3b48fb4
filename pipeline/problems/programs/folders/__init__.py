"""Users' own tasks: a folder with a seed program and `evaluator.py`, as OpenEvolve and Galapagos
lay them out.

`_layout` reads the folder's config or card, `_files` says which files count, `_driver` runs the
evaluator inside a fork, and `_verdict` turns what it returned into an evaluation. `stand_ins/` is
on the evaluator's import path, so that it needs neither framework installed.
"""

from evostudy.pipeline.problems.programs.folders._task_folder import TaskFolder

__all__ = ["TaskFolder"]
