"""What the bundled tasks share: the sandbox around a program, and distrust of its answers."""

import inspect
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from evostudy.pipeline.problems._problem import FinalData
from evostudy.pipeline.problems.programs._evaluation import Evaluation, Reason, invalid, unfinished
from evostudy.pipeline.problems.programs._problem import ProgramProblem
from evostudy.pipeline.problems.programs._task import Split, Task
from evostudy.pipeline.problems.programs.isolation import Access, Limits, Sandbox, Session

_HERE = Path(__file__).parent


class Disqualified(Exception):
    """Ends the scoring of a program that cannot be valid."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation


def require(condition: bool, complaint: str, reason: Reason = "rejected") -> None:
    if not condition:
        raise Disqualified(invalid(reason, complaint))


def require_finite(numbers: Iterable[float]) -> None:
    require(all(map(math.isfinite, numbers)), "The program returned NaN or infinity.", "nan")


class Candidate:
    """A program in its own process, which answers with plain data."""

    def __init__(self, session: Session, source: str) -> None:
        self._session = session
        self._unloaded_source = source

    def ask(self, function: str, calls: Iterable[Sequence[Any]], answer: Any) -> list[Any]:
        """Call `function` with each list of arguments. Every result must have the type `answer`."""
        calls = list(calls)
        execution = self._session.call_each(function, calls, source=self._unloaded_source)
        self._unloaded_source = ""
        if execution.failure:
            raise Disqualified(unfinished(execution, execution.failure))
        require(len(execution.value) == len(calls), f"`{function}` must answer every call once.")
        try:
            return [msgspec.convert(value, answer) for value in execution.value]
        except msgspec.ValidationError as error:
            complaint = f"`{function}` returned the wrong kind of data. {error}"
            raise Disqualified(invalid("rejected", complaint)) from None


class BundledProblem(ProgramProblem, frozen=True):
    """A task whose seed is `seeds/<kind>.py` and whose rules are its `score`."""

    statement: ClassVar[str]
    has_splits: ClassVar[bool] = False

    def score(self, candidate: Candidate, split: Split) -> Evaluation:
        """Question the candidate and judge its answers, or raise `Disqualified`."""
        raise NotImplementedError

    def final_data(self, root: Path) -> FinalData | None:
        return FinalData((f"bundled:{self.kind}:{self.version}",)) if self.has_splits else None

    @contextmanager
    def _open(self, root: Path, *, final: bool) -> Iterator[Task]:
        search: list[Split] = ["train", "validation"] if self.has_splits else ["train"]
        splits: list[Split] = ["final"] if final else search
        limits, access = self._limits(Limits()), Access(hidden=(_HERE,))
        with Sandbox(limits, access, parallel=self.parallel_evaluations) as sandbox:
            yield Task(
                name=self.kind,
                statement=f"{self.statement}\n{_describe_resources(limits)}",
                seed_program=(_HERE / "seeds" / f"{self.kind}.py").read_text(encoding="utf-8"),
                evaluator_source=Path(inspect.getfile(type(self))).read_text(encoding="utf-8"),
                protections=sandbox.protections,
                scorers={split: partial(self._judge, sandbox, split) for split in splits},
            )

    def _judge(self, sandbox: Sandbox, split: Split, program: str) -> Evaluation:
        try:
            with sandbox.session(program) as session:
                return self.score(Candidate(session, program), split)
        except Disqualified as verdict:
            return verdict.evaluation


def _describe_resources(limits: Limits) -> str:
    return (
        f"The program may use NumPy and SciPy. One evaluation may take {limits.seconds:g} seconds"
        f" and {limits.memory_mb} MB in all."
    )
