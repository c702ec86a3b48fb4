"""The user's own function."""

import hashlib
import math
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated

import msgspec

from evostudy.pipeline.problems import FinalData
from evostudy.pipeline.problems.numeric._box import (
    Box,
    Coordinates,
    Dimension,
    check_box,
    per_coordinate,
)
from evostudy.pipeline.problems.numeric._problem import NumericProblem
from evostudy.pipeline.results import FinalScore, Manifest, Outcome, Winner
from evostudy.pipeline.user_code import (
    check_reference,
    definition_digest,
    files_under,
    hash_files,
    reference_sources,
)

if TYPE_CHECKING:
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

_WorkName = Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9_]*$")]
_MANIFEST_KEYS = {*Manifest.__struct_fields__, *Outcome.__struct_fields__, "bounds", "parameters"}


class Function(NumericProblem, frozen=True):
    """Functions of `x`, each named as `file.py:name`, over a box."""

    kind = "function"
    incidental = frozenset({"final", "final_files"})

    objective: str
    lower: Coordinates
    upper: Coordinates
    dimension: Dimension | None = None
    """Needed only when both bounds are single numbers."""
    integers: tuple[int, ...] = ()
    start: Coordinates | None = None
    constraints: str | None = None
    constraint_count: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    """Gives each constraint a column of its own. Otherwise one column holds their violation."""
    validation: str | None = None
    shortlist: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 8
    final: str | None = None
    data: tuple[str, ...] = ()
    final_files: tuple[str, ...] = msgspec.field(default=(), name="final_data")
    work: tuple[_WorkName, ...] = ()
    """Names for the counts that `objective` and `validation` return after their value."""
    optimum: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)] | None = None
    compile: bool = True

    def __post_init__(self) -> None:
        check_box(self._size, self.lower, self.upper, self.start, self.integers)
        if self.final_files and self.final is None:
            raise ValueError("'final_data' needs a 'final' function that reads it")
        if self.constraint_count and self.constraints is None:
            raise ValueError("'constraint_count' needs a 'constraints' function")
        for index, name in enumerate(self.work):
            if name in (*self.work[:index], *_MANIFEST_KEYS):
                raise ValueError(f"'work' cannot count '{name}': run.json already has that key")

    @property
    def _size(self) -> int:
        lengths = [len(side) for side in (self.lower, self.upper) if isinstance(side, list)]
        if self.dimension is None and not lengths:
            raise ValueError("give a 'dimension', or 'lower' and 'upper' as lists")
        return self.dimension or lengths[0]

    @property
    def _search_references(self) -> list[str]:
        return [
            ref for ref in (self.objective, self.constraints, self.validation) if ref is not None
        ]

    def check(self, root: Path) -> None:
        for reference in (*self._search_references, self.final):
            if reference is not None:
                check_reference(root, reference)
        _declared_files(root, self.data + self.final_files)

    def sources(self, root: Path) -> set[Path]:
        code = {file for ref in self._search_references for file in reference_sources(root, ref)}
        return code | _declared_files(root, self.data) - _declared_files(root, self.final_files)

    def final_data(self, root: Path) -> FinalData | None:
        if self.final is None:
            return None
        files = _declared_files(root, self.final_files)
        keys = set(hash_files(root, files).values())
        if not keys:
            # Two keys, so that neither editing nor renaming the function makes its data look new.
            keys.add(hashlib.sha256(PurePath(self.final).name.encode()).hexdigest())
            keys.update(filter(None, [definition_digest(root, self.final)]))
        return FinalData(tuple(sorted(keys)), files | reference_sources(root, self.final))

    def bounds(self) -> Box:
        return per_coordinate(self.lower, self._size), per_coordinate(self.upper, self._size)

    def load(self, root: Path) -> "LoadedProblem":
        import numpy as np

        from evostudy.pipeline.problems.numeric.loaded import LoadedProblem
        from evostudy.pipeline.problems.numeric.user_functions import (
            Part,
            compile_parts,
            join_parts,
            load_function,
        )

        objectives = self.objective_count
        constraints = self.constraint_count or int(self.constraints is not None)
        width = objectives + constraints + len(self.work)
        scores = (*range(objectives), *range(width - len(self.work), width))
        parts = [Part(self.objective, load_function(root, self.objective), scores)]
        if self.constraints is not None:
            function = load_function(root, self.constraints)
            columns = tuple(range(objectives, objectives + constraints))
            parts.append(Part(self.constraints, function, columns, not self.constraint_count))
        validate = None
        if self.validation is not None:
            held_out = Part(self.validation, load_function(root, self.validation), scores)
            validate = join_parts([held_out], width)
        compiled = compile_parts(parts, width) if self.compile else "the study sets compile: false"
        problem = LoadedProblem(
            lower=np.full(self._size, self.lower, dtype=float),
            upper=np.full(self._size, self.upper, dtype=float),
            evaluate=join_parts(parts, width),
            compiled=None if isinstance(compiled, str) else compiled,
            objectives=objectives,
            constraints=constraints,
            work=self.work,
            integers=self.integers,
            start=None if self.start is None else np.full(self._size, self.start, dtype=float),
            validate=validate,
            shortlist=self.shortlist,
            optimum=self.optimum,
        )
        return problem.interpreted(compiled) if isinstance(compiled, str) else problem

    def score_final(self, root: Path, winner: Winner) -> FinalScore:
        import numpy as np

        from evostudy.native.meter import VALID_BELOW
        from evostudy.pipeline.problems.numeric.loaded import as_numbers
        from evostudy.pipeline.problems.numeric.user_functions import load_function

        assert self.final is not None
        result = load_function(root, self.final)(np.array(winner.x, dtype=float))
        named = result if isinstance(result, dict) else {"value": result}
        if "value" not in named:
            raise TypeError(f"{self.final} returned a dict without the key 'value'")
        numbers = {str(key): as_numbers(item, 1, self.final)[0] for key, item in named.items()}
        value = numbers.pop("value")
        metrics = {key: number for key, number in numbers.items() if math.isfinite(number)}
        if -math.inf < value < VALID_BELOW:
            return FinalScore(value, metrics)
        return FinalScore(None, metrics, error=f"{self.final} returned {value}")


def _declared_files(root: Path, paths: tuple[str, ...]) -> set[Path]:
    return {file for path in paths for file in files_under(root / path)}
