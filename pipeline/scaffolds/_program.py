"""The two things that a policy handles: programs, and selections of them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evostudy.pipeline.etif import EntityRef, candidate_ref
from evostudy.pipeline.problems.programs import Evaluation

EditFormat = Literal["diff", "rewrite"]


@dataclass(eq=False, repr=False, slots=True)
class Program:
    """A candidate: usually a solution, but guidance and search strategies have ids too."""

    number: int
    """Counts the run's candidates in order of creation, from 0."""
    source: str
    parents: tuple["Program", ...] = ()
    generation: int = 0
    selection: "Selection | None" = None
    """None for the seed and for copies."""
    evaluation: Evaluation | None = None
    flaw: str = ""
    """Why it cannot be used, in words for a model."""
    rationale: str = ""
    """What the model wrote before the programs, in a response that holds several."""
    last_event: str = ""
    """The cause of whatever happens to it next."""
    batch: dict[str, Any] = field(default_factory=dict)
    """Its place among the siblings from one call."""

    @property
    def id(self) -> str:
        return f"c{self.number:06d}"

    @property
    def is_valid(self) -> bool:
        return self.evaluation is not None and self.evaluation.is_valid

    @property
    def score(self) -> float:
        """The `combined_score`: higher is better, and it may be negative."""
        if self.evaluation is None or self.evaluation.combined_score is None:
            raise ValueError(f"{self.id} is not a valid program, so it has no score")
        return self.evaluation.combined_score

    @property
    def metrics(self) -> Mapping[str, float]:
        return self.evaluation.metrics if self.evaluation else {}

    @property
    def origin(self) -> "Selection":
        """What the policy asked for when this child was made."""
        if self.selection is None:
            raise ValueError(f"{self.id} was not bred from a selection")
        return self.selection

    def ref(self, role: str) -> EntityRef:
        return candidate_ref(self.id, role)

    def __hash__(self) -> int:
        return self.number  # Not the address: a set must iterate alike in a resumed run.

    def __repr__(self) -> str:
        return f"<Program {self.id}>"


@dataclass(frozen=True, slots=True)
class Selection:
    """What to ask the model for: a child of `parent`, with `context` shown beside it."""

    parent: Program
    context: Sequence[Program] = ()
    mode: str | None = None
    """Names the rule that chose the parent, for the record."""
    advice: str = ""
    """Further text for the prompt."""
    mate: Program | None = None
    """A second parent, which makes this a crossover."""
    edit_format: EditFormat | None = None
    """Default: the arm's."""
    programs_per_response: int = 1
    model_index: int | None = None
    """Which member of an ensemble to call. Default: a draw by weight."""
    screen: Callable[[Program], Awaitable[str | None]] | None = None
    """Sees each child before the scorer does, and returns a reason to drop it, or None.
    It may set the child's `flaw`."""
    causes: Sequence[str] = ()
    """Further events that led to this call."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Anything else to record, such as the island. A child has it under `origin.details`."""

    @property
    def parents(self) -> tuple[Program, ...]:
        return (self.parent,) if self.mate is None else (self.parent, self.mate)
