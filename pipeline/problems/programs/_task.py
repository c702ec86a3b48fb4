"""An open problem: what a scaffold shows its model, and how it scores a program."""

import hashlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from evostudy.pipeline.problems.programs._evaluation import Evaluation, invalid
from evostudy.pipeline.problems.programs._prying import EVERYTHING, variables_read

Split = Literal["train", "validation", "final"]
Scorer = Callable[[str], Evaluation]


@dataclass(frozen=True, kw_only=True)
class Task:
    """What `ProgramProblem.open` yields. It can score until that block ends."""

    name: str
    statement: str
    """What to achieve, in words for the model."""
    seed_program: str
    language: str = "python"
    suffix: str = ".py"
    evaluator_source: str
    """The scoring code, for methods that show it to their model."""
    file_digests: Mapping[str, str] = field(default_factory=dict)
    protections: tuple[str, ...]
    """Those of `Sandbox.protections`, for the run's manifest."""
    scorers: Mapping[Split, Scorer]
    variables: tuple[str, ...] = ()
    """The environment variables that the task passes on."""

    @property
    def digests(self) -> dict[str, str]:
        """SHA-256 of the `statement`, `seed_program`, `evaluator`, and any `card` or `config`."""
        texts = {
            "statement": self.statement,
            "seed_program": self.seed_program,
            "evaluator": self.evaluator_source,
        }
        hashed = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}
        return {**hashed, **self.file_digests}

    @property
    def has_validation(self) -> bool:
        """Whether `evaluate` takes the `validation` split, to select the winner on."""
        return "validation" in self.scorers

    def evaluate(self, program: str, split: Split = "train") -> Evaluation:
        """Score source text in a fresh isolated process. Nothing that it does raises here.

        Any number of threads may call this at once. They take turns for the processor's cores,
        and waiting does not count against the time limit. The `final` split exists only inside
        `ProgramProblem.score_final`.
        """
        if split not in self.scorers:
            raise ValueError(f"the task {self.name} was opened without a '{split}' split")
        started = time.perf_counter()
        evaluation = self._refuse_prying(program) or self.scorers[split](program)
        return msgspec.structs.replace(evaluation, seconds=time.perf_counter() - started)

    def _refuse_prying(self, program: str) -> Evaluation | None:
        """A program may read the variables that the task passes or mentions, or its seed reads."""
        if not (read := variables_read(program)):
            return None
        allowed = {*self.variables, *variables_read(self.seed_program)}
        mentioned = re.findall(r"\w+", f"{self.statement} {self.evaluator_source}")
        unasked = sorted(read.difference(allowed, mentioned))
        if not unasked or EVERYTHING in allowed:
            return None
        what = "the whole environment" if EVERYTHING in unasked else f"${unasked[0]}"
        return invalid("environment", f"The program reads {what}, which is no part of the task.")
