"""From a `Function`'s settings to the problem that a run evaluates, compiled where it can be."""

from pathlib import Path

import numpy as np

from evostudy.native.compiling import Floats
from evostudy.pipeline.problems.numeric._box import per_coordinate
from evostudy.pipeline.problems.numeric._function import Function
from evostudy.pipeline.problems.numeric._parameters import with_draw
from evostudy.pipeline.problems.numeric.loaded import CompiledModel, LoadedProblem, as_numbers
from evostudy.pipeline.problems.numeric.user_functions import Part, compile_parts, join_parts


def load_problem(settings: Function, root: Path) -> LoadedProblem:
    outputs, starts = settings.outputs(), _load_starts(settings, root)
    width, scores = len(settings.row_names), settings.returned_columns
    parts = [Part(settings.objective, settings.load_function(root, settings.objective), scores)]
    if settings.constraints is not None:
        function = settings.load_function(root, settings.constraints)
        pooled = not (settings.constraint_count or settings.constraint_names)
        columns = tuple(sorted(set(range(width)) - set(scores)))
        parts.append(Part(settings.constraints, function, columns, pooled))
    validate = None
    if settings.validation is not None:
        held_out = Part(
            settings.validation, settings.load_function(root, settings.validation), scores
        )
        validate = join_parts([held_out], width)
    compiled: CompiledModel | str = "the study sets compile: false"
    if settings.is_redrawn:
        parts = [part._replace(function=with_draw(part.function)) for part in parts]
        compiled = "its data is redrawn during the search"
    elif settings.keep_candidates:
        compiled = "the study keeps every candidate"
    elif settings.compile:
        compiled = compile_parts(parts, width)
    problem = LoadedProblem(
        lower=np.full(settings.size, settings.lower, dtype=float),
        upper=np.full(settings.size, settings.upper, dtype=float),
        evaluate=join_parts(parts, width),
        compiled=None if isinstance(compiled, str) else compiled,
        outputs=outputs,
        work=settings.work,
        integers=settings.integers,
        start=starts[0] if len(starts) else None,
        further_starts=starts[1:],
        start_spread=settings.start_spread,
        redraw_every=settings.redraw_every,
        checkpoint_every=settings.checkpoint_every,
        keep_candidates=settings.keep_candidates,
        validate=validate,
        shortlist=settings.shortlist,
        optimum=settings.optimum,
        decisions=settings.decisions,
        decode=None if settings.decode is None else settings.load_function(root, settings.decode),
    )
    return problem.interpreted(compiled) if isinstance(compiled, str) else problem


def _load_starts(settings: Function, root: Path) -> Floats:
    starts = [] if settings.start is None else [per_coordinate(settings.start, settings.size)]
    if isinstance(settings.starts, str):
        returned = settings.load_function(root, settings.starts, given=0)()
        starts = [
            as_numbers(x, settings.size, f"for each start, {settings.starts}") for x in returned
        ]
        settings.check_starts(starts)
    elif settings.starts:
        starts = settings.starts
    return np.array(starts, dtype=float).reshape(-1, settings.size)
