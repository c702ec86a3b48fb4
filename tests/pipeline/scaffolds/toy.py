"""A task that is scored in this process, scripts for the model, and a view of a finished run."""

import hashlib
import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.model_server import completion
from evostudy.pipeline import etif
from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.problems.programs import PROGRAM_PROBLEMS, Evaluation, ProgramProblem, Task
from evostudy.pipeline.results import Outcome
from evostudy.pipeline.scaffolds import SCAFFOLDS, parse_user_policy
from evostudy.pipeline.settings import parse_settings
from evostudy.pipeline.user_code import fresh_user_code

SCORED = []
"""Every source that a toy's scorer was given in this process."""
NEWEST_STRATEGY = "def sample(programs):\n    return {'parent': programs[-1]['id']}"
BREEDERS = sorted(SCAFFOLDS.keys() - {"agent"})


class Toy(ProgramProblem, frozen=True, kw_only=True):
    """A program scores what it assigns to `score`; its other numbers become metrics."""

    kind = "toy"

    seed_program: str = "score = 1.0\n"
    has_validation: bool = False

    @contextmanager
    def _open(self, root, *, final):
        scorers = {"train": _score}
        if self.has_validation:
            scorers["validation"] = lambda source: _score(source, "held_out")
        yield Task(
            name="toy",
            statement="Make score large.",
            seed_program=self.seed_program,
            evaluator_source="read the variable score",
            protections=(),
            scorers=scorers,
        )


def _score(source, name="score"):
    SCORED.append(source)
    variables = {}
    try:
        exec(source, variables)
        score = float(variables[name])
    except SystemError as error:
        return Evaluation(status="failed", is_valid=False, reason="evaluator", feedback=str(error))
    except Exception as error:
        return Evaluation(is_valid=False, reason="exception", feedback=repr(error))
    metrics = {
        k: float(v) for k, v in variables.items() if isinstance(v, int | float) and k != name
    }
    return Evaluation(
        is_valid=True, combined_score=score, metrics={"combined_score": score, **metrics}
    )


def isolated(kind, **fields):
    """A real problem, whose programs run in the sandbox."""
    return parse_settings(fields, PROGRAM_PROBLEMS[kind], "problem")


def program(source):
    """A reply that rewrites the program; a number stands for a program with that score."""
    source = source if isinstance(source, str) else f"score = {source}"
    return f"```python\n{source}\n```"


def prompt_of(body):
    return body["messages"][1]["content"]


def parent_of(body):
    return re.findall(r"```python\n(.*?)\n```", prompt_of(body), re.DOTALL)[-1]


def parent_score(body):
    return float(re.search(r"score = (\S+)", parent_of(body))[1])


def in_turn(*replies):
    """A script that gives these replies, and then the last one for ever."""
    left = list(replies)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def improving(body):
    return program(parent_score(body) + 1)


def digest_of(body):
    return int(hashlib.sha256(repr(body).encode()).hexdigest()[:8], 16)


def erratic(body):
    """Depends on the request alone, and gives each method some of everything it must handle."""
    prompt, digest = prompt_of(body), digest_of(body)
    if body.get("tools") and len(body["messages"]) == 2 and digest % 2:
        return tool_use(("lookup", {"size": 20_000 if digest % 3 else 5}))
    if "JSON list" in prompt:
        return json.dumps([f"idea {digest}", "think"])
    if "parent-selection strategy" in body["messages"][0]["content"]:
        return program(NEWEST_STRATEGY if digest % 3 else "def sample(programs): return 1")
    if "recommendations for" in prompt:
        return "Raise the score."
    scores = [(digest >> shift) % 1000 / 100 - 9 for shift in (0, 5, 10)]
    if "Then write 3 complete programs" in prompt:
        return "A report.\n" + "\n".join(map(program, scores))
    padded = f"score = {scores[0]}\n" + "pass\n" * (digest % 5)
    return {0: "No code today.", 1: program("score = unknown")}.get(digest % 9, program(padded))


def tool_use(*calls):
    """A reply that calls tools, each given as its name and its arguments."""
    functions = [
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
        for name, given in calls
    ]
    asked = [{"id": f"t{i}", "type": "function", "function": f} for i, f in enumerate(functions)]
    return completion({"content": None, "tool_calls": asked}, finish_reason="tool_calls")


def folder_after(home):
    """A new attempt's folder, named so that it sorts after the earlier ones."""
    home.mkdir(exist_ok=True)
    folder = home / f"attempt_{len(list(home.iterdir())):03d}"
    folder.mkdir()
    return folder


def run_arm(root, method, budget, *, problem=None, seed=1, previous=None, folder=None, **fields):
    if method in SCAFFOLDS:
        scaffold = parse_settings(fields, SCAFFOLDS[method], "arm")
    else:
        scaffold = parse_user_policy(method, fields, "arm")
    limits = Budget(**budget) if isinstance(budget, dict) else Budget(evaluations=budget)
    scaffold.check(root, limits)
    scaffold.check_ready(root)
    folder = folder or folder_after(root / "runs")
    # The attempts of one cell are the folders beside each other, as in a store.
    unfinished = sorted(f for f in previous.parent.iterdir() if f <= previous) if previous else []
    request = RunRequest(problem or Toy(), seed, limits, root, folder, "cell", tuple(unfinished))
    with fresh_user_code(root):
        outcome = scaffold.run(request)
    etif.export_etif(folder, folder / etif.DOCUMENT_FILE)
    assert etif.validate_etif(folder) == []
    return Run(outcome, folder)


@dataclass
class Run:
    outcome: Outcome | None
    folder: Path

    @cached_property
    def rows(self):
        return list(etif.read_rows(self.folder))

    @cached_property
    def candidates(self):
        return {c.candidate_id: c for row in self.rows for c in row.new_candidates}

    def events(self, event_type, action=None):
        return [r for r in self.rows if r.event_type == event_type and action in (None, r.action)]

    def source(self, reference):
        return self.candidates[getattr(reference, "entity_id", reference)].content.strip()

    def sources(self, event_type, action=None):
        """The source of the first input of each such event."""
        return [self.source(event.inputs[0]) for event in self.events(event_type, action)]

    @property
    def parents(self):
        return self.sources("selection")

    @property
    def lineage(self):
        return [(c.candidate_id, c.parent_ids, c.content) for c in self.candidates.values()]

    @property
    def timeline(self):
        """The search's events, without what depends on clocks or on where it was interrupted."""
        return [
            (row.event_type, row.action, row.status, row.iteration, row.inputs, row.outputs)
            for row in self.rows
            if row.event_type not in ("run", "checkpoint")
        ]
