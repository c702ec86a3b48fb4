"""The settings that make a problem of the user's own functions."""

from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from evostudy.pipeline.problems import FinalData
from evostudy.pipeline.problems.numeric._box import (
    Box,
    Coordinates,
    Dimension,
    check_box,
    per_coordinate,
)
from evostudy.pipeline.problems.numeric._called_programs import called_programs
from evostudy.pipeline.problems.numeric._outputs import (
    Descriptor,
    Objective,
    Outputs,
    Reference,
    check_names,
)
from evostudy.pipeline.problems.numeric._parameters import bind, check_taken, check_values
from evostudy.pipeline.problems.numeric._problem import NumericProblem
from evostudy.pipeline.results import FinalScore, FinishedRun, Manifest, Outcome, Winner
from evostudy.pipeline.settings import Count, Refusal, require_package
from evostudy.pipeline.user_code import check_reference, files_under, reference_sources

if TYPE_CHECKING:
    from evostudy.pipeline.problems.numeric.loaded import LoadedProblem

_WorkName = Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9_]*$")]
_Identifier = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_MANIFEST_KEYS = {*Manifest.__struct_fields__, *Outcome.__struct_fields__, "bounds", "parameters"}
_EXTRAS = {"pykep": "routes", "sklearn": "trees"}


class Function(NumericProblem, frozen=True):
    """Your own function or simulator over a box: functions of `x`, named as `file.py:name`."""

    kind = "function"
    incidental = frozenset({"final", "final_files", "requires"})

    objective: str
    """Gives the value to minimize; negate one to maximize it. NaN marks a point as invalid."""
    lower: Coordinates
    """A list, or one number for all coordinates."""
    upper: Coordinates
    """Likewise."""
    dimension: Dimension | None = None
    """Needed only when both bounds are single numbers."""
    integers: tuple[int, ...] = ()
    """The coordinates, counted from 0, that take whole numbers."""
    start: Coordinates | None = None
    """The first point to evaluate."""
    starts: list[list[float]] | str | None = None
    """Several starting points, or a function without arguments that returns them."""
    start_spread: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    """Every search begins within this share of the box's width around the first start."""
    objectives: tuple[str | Objective, ...] = ("value",)
    """`objective` returns these, then any constraints of its own, the descriptors and the work."""
    weights: tuple[float, ...] | None = None
    """Make one value of several objectives, for methods that minimize just one."""
    descriptors: tuple[Descriptor, ...] = ()
    """Measures of behaviour with their ranges, for `map_elites`."""
    reference: Reference | None = None
    """The `point` of the hypervolume, and optionally a `front` for IGD+."""
    constraints: str | None = None
    """Gives one number or several, each feasible at or below zero."""
    constraint_names: tuple[str, ...] = ()
    """What `constraints` returns or, without that function, what `objective` returns of them."""
    constraint_count: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    """Gives each constraint a column of its own. Otherwise one column holds their violation."""
    validation: str | None = None
    """Scores a run's best points again, outside the budget, to pick its winner."""
    shortlist: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 8
    """How many points `validation` scores."""
    final: str | None = None
    """Scores each run's winner, once, in the final test."""
    data: tuple[str, ...] = ()
    """Files and folders that the search reads. A change in them reruns it."""
    final_files: tuple[str, ...] = msgspec.field(default=(), name="final_data")
    """Files and folders that only `final` reads."""
    work: tuple[_WorkName, ...] = ()
    """Names for the counts that `objective` and `validation` return after their value."""
    optimum: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)] | None = None
    """The known minimum, for reports. No optimizer sees it."""
    decisions: tuple[str, ...] = ()
    """A name for each coordinate, for tables."""
    decode: str | None = None
    """Gives a dict of further columns for a point of a front or an archive."""
    compile: bool = True
    """Whether Numba may compile the functions, where that cannot change their meaning."""
    parameters: dict[_Identifier, Any] = {}
    """Passed by keyword to those of the functions that take them."""
    requires: tuple[_Identifier, ...] = ()
    """Top-level modules that the functions import. A missing one is refused before any work."""
    extras: str | None = None
    """Takes a `FinishedRun`, and returns a dict of further `tables` and `figures`."""
    redraw_every: Count | None = None
    """After this many evaluations, `objective` gets another number as its argument `draw`."""
    checkpoint_every: Count | None = None
    """Keeps the best point so far at these intervals, for `extras` to monitor."""
    keep_candidates: bool = False
    """Writes every evaluation of search and selection to `candidates.csv`."""

    def __post_init__(self) -> None:
        check_box(self.size, self.lower, self.upper, self.start, self.integers)
        if self.start is not None and self.starts is not None:
            raise ValueError("give 'start' for one point or 'starts' for several, not both")
        if self.start_spread and self.start is None and not self.starts:
            raise ValueError("'start_spread' needs a 'start' or 'starts' to spread around")
        if self.redraw_every and "draw" in self.parameters:
            raise ValueError("'redraw_every' sets the argument 'draw'; take it out of 'parameters'")
        if isinstance(self.starts, list):
            self.check_starts(self.starts)
        self.outputs()
        for name, value in self.parameters.items():
            check_values(name, value)
        check_names("decision", self.decisions)
        if self.decisions and len(self.decisions) != self.size:
            raise ValueError(
                f"'decisions' has {len(self.decisions)} names for {self.size} coordinates"
            )
        if self.constraint_count and self.constraint_names:
            raise ValueError("'constraint_names' gives the count; leave out 'constraint_count'")
        if self.final_files and self.final is None:
            raise ValueError("'final_data' needs a 'final' function that reads it")
        if self.constraint_count and self.constraints is None:
            raise ValueError("'constraint_count' needs a 'constraints' function")
        for index, name in enumerate(self.work):
            if name in (*self.work[:index], *_MANIFEST_KEYS):
                raise ValueError(f"'work' cannot count '{name}': run.json already has that key")

    @property
    def size(self) -> int:
        lengths = [len(side) for side in (self.lower, self.upper) if isinstance(side, list)]
        if self.dimension is None and not lengths:
            raise ValueError("give a 'dimension', or 'lower' and 'upper' as lists")
        return self.dimension or lengths[0]

    @property
    def _search_references(self) -> list[str]:
        named = self.objective, self.constraints, self.validation, self.starts, self.decode
        return [reference for reference in (*named, self.extras) if isinstance(reference, str)]

    @property
    def _data_files(self) -> tuple[str, ...]:
        front = self.reference.front if self.reference else None
        return self.data if front is None else (*self.data, front)

    @property
    def row_names(self) -> list[str]:
        return [*self.outputs().columns, *self.work]

    @property
    def returned_columns(self) -> tuple[int, ...]:
        """The places in a row that `objective` fills."""
        own = 0 if self.constraints is None else len(self.outputs().constraints)
        count = len(self.objectives)
        return (*range(count), *range(count + own, len(self.row_names)))

    def outputs(self) -> Outputs:
        numbered = tuple(map(str, range(self.constraint_count or 0)))
        pooled = () if self.constraints is None else ("violation",)
        return Outputs(
            objectives=tuple(Objective(o) if isinstance(o, str) else o for o in self.objectives),
            constraints=self.constraint_names or numbered or pooled,
            descriptors=self.descriptors,
            weights=self.weights,
            reference=self.reference,
        )

    def check(self, root: Path) -> None:
        references = [*self._search_references, *filter(None, [self.final])]
        for reference in references:
            check_reference(root, reference)
        if self.parameters:
            check_taken(root, references, self.parameters)
        if self.is_redrawn:
            try:
                check_taken(root, [self.objective], ["draw"])
            except Refusal:
                raise Refusal(f"with 'redraw_every', {self.objective} must take 'draw'") from None
        _declared_files(root, self.data + self.final_files)
        self.reference_front(root)

    def check_ready(self, root: Path) -> None:
        for module in self.requires:
            require_package(module, _EXTRAS.get(module))

    def sources(self, root: Path) -> set[Path]:
        code = {file for ref in self._search_references for file in reference_sources(root, ref)}
        data = _declared_files(root, self._data_files)
        data |= called_programs(root, code, self.parameters)
        return code | data - _declared_files(root, self.final_files)

    def final_data(self, root: Path) -> FinalData | None:
        if self.final is None:
            return None
        files = _declared_files(root, self.final_files)
        code = reference_sources(root, self.final)
        sources = files | code | called_programs(root, code, self.parameters)
        return FinalData.of_function(root, self.final, PurePath(self.final).name, files, sources)

    @property
    def is_redrawn(self) -> bool:
        return self.redraw_every is not None

    def bounds(self) -> Box:
        return per_coordinate(self.lower, self.size), per_coordinate(self.upper, self.size)

    def load(self, root: Path) -> "LoadedProblem":
        from evostudy.pipeline.problems.numeric._function_loading import load_problem

        return load_problem(self, root)

    def load_function(self, root: Path, reference: str, given: int = 1) -> Any:
        """One of the user's functions, with the `parameters` that it takes after `given` others."""
        from evostudy.pipeline.problems.numeric.user_functions import load_function

        return bind(load_function(root, reference), self.parameters, given)

    def check_starts(self, starts: list[list[float]]) -> None:
        for index, start in enumerate(starts):
            try:
                check_box(self.size, self.lower, self.upper, start, self.integers)
            except ValueError as error:
                raise ValueError(f"point {index} of 'starts': {error}") from None

    @property
    def has_extras(self) -> bool:
        return self.extras is not None

    def make_extras(self, root: Path, run: FinishedRun) -> tuple[dict[str, Any], list[Any]]:
        assert self.extras is not None
        made = self.load_function(root, self.extras)(run)
        made = {} if made is None else made
        if not isinstance(made, dict) or made.keys() - {"tables", "figures"}:
            raise TypeError(
                f"{self.extras} should return a dict with 'tables' and 'figures', not {made!r:.200}"
            )
        return made.get("tables", {}), made.get("figures", [])

    def score_final(self, root: Path, winner: Winner) -> FinalScore:
        from evostudy.pipeline.problems.numeric._function_final import score_final

        return score_final(self, root, winner)


def _declared_files(root: Path, paths: tuple[str, ...]) -> set[Path]:
    return {file for path in paths for file in files_under(root / path)}
