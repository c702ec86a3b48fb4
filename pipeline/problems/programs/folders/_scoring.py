"""Scores programs with a task's evaluator, one cascade in one fork."""

import ast
import json
import marshal
import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec

from evostudy.pipeline.problems.programs._evaluation import Evaluation, invalid, unfinished
from evostudy.pipeline.problems.programs.folders._layout import Layout, read_text
from evostudy.pipeline.problems.programs.folders._verdict import PROGRAM_STEM, Report, judge
from evostudy.pipeline.problems.programs.isolation import Sandbox, Session
from evostudy.pipeline.settings import Refusal
from evostudy.pipeline.user_code import parse_module

DRIVER = Path(__file__).resolve().with_name("_driver.py")
STAND_INS = DRIVER.with_name("stand_ins")

# Shorter values, such as `1`, are no secrets and would be found in every text.
_SHORTEST_SECRET = 8
_SIGNS_OF_CONFINEMENT = ("FileNotFoundError", "PermissionError", "Read-only file system")
_CONFINEMENT_HINT = (
    "An evaluator can read its task folder and the paths under `data` and `readable`, and write to"
    " its temporary folder."
)


def make_prelude(layout: Layout, files: Sequence[Path], import_path: Sequence[Path]) -> str:
    """Source that loads the Python `files` in a fork. They are compiled once, here."""
    trees = {str(file): parse_module(file) for file in files}
    settings = {
        "modules": {
            file: marshal.dumps(compile(tree, file, "exec", dont_inherit=True))
            for file, tree in trees.items()
        },
        "import_path": [str(folder) for folder in import_path],
        "stand_ins": str(STAND_INS),
        "program_name": PROGRAM_STEM + layout.suffix,
        "arguments": json.dumps(layout.arguments, default=str),
        "guarded": {file: _fixed_names(tree) for file, tree in trees.items()},
    }
    return f"prepare(**{settings!r})"


def _fixed_names(tree: ast.Module) -> list[str]:
    """The names that a module uses, such as `TARGET` or `np.sum`, and never rebinds itself."""
    nodes = list(ast.walk(tree))
    uses = [node for node in nodes if isinstance(node, ast.Name | ast.Attribute)]
    names = {ast.unparse(node) for node in uses if isinstance(node.ctx, ast.Load)}
    if "globals" in names:
        return []
    rebound = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    assigned = [node for node in uses if not isinstance(node.ctx, ast.Load)]
    rebound |= {ast.unparse(node) for node in assigned if isinstance(node, ast.Attribute)}
    # Programs silence `print` in all innocence.
    rebound.add("print")
    return sorted(name for name in names if rebound.isdisjoint({name, name.partition(".")[0]}))


class Scoring:
    """The evaluator of one task, in a sandbox whose prelude is `make_prelude`."""

    def __init__(self, sandbox: Sandbox, layout: Layout, passed: Mapping[str, str]) -> None:
        """The values of the `passed` variables are kept out of every text."""
        self._sandbox, self._layout = sandbox, layout
        self._seed = read_text(layout.seed)
        self._secrets = {
            name: text for name, text in passed.items() if len(text) >= _SHORTEST_SECRET
        }

    def load(self, file: Path) -> list[str]:
        """Refuse an evaluator that cannot be imported, and return its cascade's functions."""
        with self._sandbox.session() as session:
            session.restart_clock(trusted=True)
            execution = session.call("stages", str(file))
        if execution.failure:
            cause = _with_hint(self._redact(f"{execution.error}\n{execution.output}".strip()))
            raise Refusal(f"{file} could not be loaded in the sandbox:\n{cause}")
        return list(execution.value)

    def score(self, file: Path, stages: Sequence[str], program: str) -> Evaluation:
        """Call the functions in turn, for as long as the program reaches their thresholds."""
        thresholds = [*(self._layout.thresholds or [])[: len(stages) - 1], math.inf]
        report = Report()
        with self._sandbox.session(program) as session:
            for function, threshold in zip(stages, thresholds, strict=True):
                session.restart_clock()
                outcome = self._run(session, file, function, program)
                if isinstance(outcome, Evaluation):
                    return outcome
                report = outcome.after(report)
                evaluation = judge(report, self._layout.axes)
                if evaluation.combined_score is None or evaluation.combined_score < threshold:
                    break
            if program == self._seed:
                self._preload_late_imports(session)
        return msgspec.structs.replace(evaluation, feedback=_with_hint(evaluation.feedback))

    def _preload_late_imports(self, session: Session) -> None:
        """Spare later forks the imports that functions make. Only the seed is trusted to say."""
        session.restart_clock(trusted=True)
        self._sandbox.preload(session.call("late_imports").value or ())

    def _run(
        self, session: Session, file: Path, function: str, program: str
    ) -> Report | Evaluation:
        execution = session.call("run", str(file), function, program)
        if execution.failure:
            error, output = map(self._redact, (execution.error, execution.output))
            execution = msgspec.structs.replace(execution, error=error, output=output)
            return unfinished(execution, execution.failure or "crash")
        try:
            report = msgspec.convert(execution.value, Report)
        except msgspec.ValidationError:
            return invalid("tampering", "The program garbled the evaluator's result.")
        return report.cleaned(partial(self._clean, session))

    def _clean(self, session: Session, text: str) -> str:
        return session.scrub(self._redact(text))

    def _redact(self, text: str) -> str:
        for name, value in self._secrets.items():
            text = text.replace(value, f"${name}")
        return text


def _with_hint(feedback: str) -> str:
    is_relevant = any(sign in feedback for sign in _SIGNS_OF_CONFINEMENT)
    return f"{feedback}\n{_CONFINEMENT_HINT}" if is_relevant else feedback
