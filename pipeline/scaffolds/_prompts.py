"""What a model is told. Changing a word here changes results: raise `Scaffold.version`."""

from collections.abc import Iterable, Sequence

from evostudy.pipeline.problems.programs import Task
from evostudy.pipeline.scaffolds._program import EditFormat, Program, Selection
from evostudy.pipeline.scaffolds._source import fenced

_DIFF = """\
Reply with one or more edits in exactly this form:

<<<<<<< SEARCH
whole lines, copied from the current program
=======
the lines to put in their place
>>>>>>> REPLACE

If any SEARCH part is not found, none of the edits is applied."""
_REWRITE = "Reply with the complete new program in one fenced code block."
_SEVERAL = (
    "First say in a few lines what you learned from the history. Then write {count} complete "
    "programs, each in its own fenced code block, and no other code block."
)
_MARKERS = (
    "Only the lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change. "
    "Keep the markers and all that is outside them."
)


def system_prompt(task: Task) -> str:
    role = (
        f"You improve a {task.language} program. An evaluator runs it and reports "
        "combined_score; higher is better."
    )
    return sections([role, task.statement.strip()])


def proposal_prompt(
    task: Task, selection: Selection, edit_format: EditFormat, flaws: Sequence[str]
) -> str:
    """The current program is always the last code block, just before the instructions."""
    parent, mate, count = selection.parent, selection.mate, selection.programs_per_response
    form = _SEVERAL.format(count=count) if count > 1 else _REWRITE
    return sections(
        [
            *(show(program, "Another program", task) for program in selection.context),
            show(mate, "The program to combine it with", task) if mate else "",
            selection.advice,
            *(f"## An earlier attempt failed\n{flaw}" for flaw in flaws),
            _remarks(parent),
            show(parent, "The current program", task),
            "Combine the strengths of both programs." if mate else "Improve the current program.",
            _MARKERS if "EVOLVE-BLOCK-START" in parent.source else "",
            _DIFF if edit_format == "diff" and count == 1 else form,
        ]
    )


def agent_brief(task: Task, file_name: str, evaluations: int | None) -> str:
    """The TASK.md of an external agent."""
    rules = (
        f"Edit {file_name} in this folder. Run ./score to have it evaluated. "
        "The best version that was evaluated counts, so you need not restore it."
    )
    limit = f"You are stopped after {evaluations} evaluations." if evaluations else ""
    markers = _MARKERS if "EVOLVE-BLOCK-START" in task.seed_program else ""
    return sections([system_prompt(task), rules, markers, limit]) + "\n"


def show(program: Program, title: str, task: Task) -> str:
    """A program under a heading, with its metrics."""
    metrics = ", ".join(f"{name} = {value:.10g}" for name, value in program.metrics.items())
    return f"## {title}\n{metrics or 'It has no score.'}\n{fenced(program.source, task.language)}"


def sections(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part)


def _remarks(program: Program) -> str:
    if program.evaluation is None:
        return ""
    texts = {"feedback": program.evaluation.feedback, **program.evaluation.artifacts}
    remarks = sections(f"{name}: {text}" for name, text in texts.items() if text)
    return remarks and f"## The evaluator on the current program\n{remarks[:20_000]}"
