"""One pass over a trajectory that applies every rule and derives the summary."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evostudy.pipeline.etif._conventions import Conventions
from evostudy.pipeline.etif._errors import EtifError, InvalidTrajectory, describe_problem
from evostudy.pipeline.etif._facts import CheckedEvent
from evostudy.pipeline.etif._files import locate_artifact
from evostudy.pipeline.etif._guarantees import Guarantees
from evostudy.pipeline.etif._json import convert
from evostudy.pipeline.etif._model import Artifact, Candidate, Summary
from evostudy.pipeline.etif._summary import Tally

MAX_PROBLEMS = 100


class Audit:
    """Raises `InvalidTrajectory` from `conclude`, or as soon as it has `MAX_PROBLEMS`."""

    def __init__(self, folder: Path) -> None:
        self.problems: list[str] = []
        self.artifacts: dict[str, Artifact] = {}
        """Those found intact in `folder`, by path."""
        self.guarantees = Guarantees(self.report, forward_references=True)
        self._folder = folder
        self._conventions = Conventions(self.report)
        self._tally = Tally()

    def check(self, event: CheckedEvent, created: Sequence[Candidate]) -> None:
        self.guarantees.check(event, created)
        self._tally.add(event, created, self._conventions.check(event))
        if artifact := event.details.result_artifact or event.details.native_trace:
            self.check_artifact(event.event_id, artifact)
        for candidate in created:
            if _is_artifact(candidate.content):
                artifact = convert(candidate.content, Artifact, f"{event.event_id} [artifact]")
                self.check_artifact(event.event_id, artifact)

    def check_artifact(self, place: str, artifact: Artifact) -> None:
        if self.artifacts.get(artifact.path) == artifact:
            return
        try:
            locate_artifact(self._folder, artifact)
        except EtifError as error:
            self.report(place, "artifact", str(error))
        else:
            self.artifacts[artifact.path] = artifact

    def summary(self) -> Summary:
        return self._tally.summary()

    def report(self, place: str, rule: str, finding: str) -> None:
        self.add_problems([describe_problem(place, rule, finding)])

    def add_problems(self, problems: list[str]) -> None:
        self.problems += problems
        if len(self.problems) >= MAX_PROBLEMS:
            raise InvalidTrajectory([*self.problems, f"Stopped after {MAX_PROBLEMS} problems."])

    def conclude(self) -> None:
        self.guarantees.finish()
        if self.problems:
            raise InvalidTrajectory(self.problems)


def _is_artifact(content: Any) -> bool:
    return isinstance(content, dict) and "path" in content and "sha256" in content
