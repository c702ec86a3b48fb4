"""Runs a campaign on the toy words, in this process."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path

from evostudy.pipeline.execution._attempt import Attempt, seal
from evostudy.pipeline.methods import Budget, RunRequest
from evostudy.pipeline.results import Run, check_run, open_run, read_folder, verified_payloads
from evostudy.pipeline.study._catalogue import parse_method, parse_problem
from evostudy.pipeline.user_code import fresh_user_code, load_reference

ROOT = Path(__file__).parent
PROBLEM = {
    "kind": "structure",
    "model": "words.py:Words",
    "candidates": 8,
    "diversity": {"bootstrap": 2},
    "l1": {"evaluations": 10, "every": 4},
}


@dataclass
class Result:
    run: Run
    calls: dict

    def __getitem__(self, key):
        return self.run.fields[key]

    @property
    def reason(self):
        return self["runner"]["termination_reason"]

    def rows(self, role):
        return self.run.table(role).to_pylist()

    def lines(self, name):
        return [json.loads(line) for line in self.run.read(name).splitlines()]

    def revisions(self):
        return list(map(json.loads, verified_payloads(self.run.read("archive.jsonl"), "")))

    def scores(self):
        return {row["variant_key"]: row["objective_l0"] for row in self.rows("archive_csv")}


def run_campaign(parent, method="random", problem=None, budget=None, seed=1, previous=None, **arm):
    """Seals the run as a worker would, and requires that nothing about it is even unusual."""
    folder = parent / f"attempt-{len(list(parent.iterdir())):04}"
    folder.mkdir()
    spec = parse_problem(PROBLEM | (problem or {}), "problem")
    method = parse_method({"method": f"structure_{method}", **arm}, ROOT, "arm")
    limits = Budget(**{"evaluations": 40 * spec.candidates} | (budget or {}))
    method.check(ROOT, limits)
    assert method.misfit(spec) is None
    unfinished = sorted(f for f in parent.glob("attempt-*") if previous and f <= previous)
    request = RunRequest(spec, seed, limits, ROOT, folder, unfinished=tuple(unfinished))
    with fresh_user_code(ROOT):
        outcome = method.run(request)
        calls = load_reference(ROOT, "words.py:CALLS")
    seal(Attempt(method, request, "words", "test", {}), outcome, 1.0)
    run = open_run(str(folder), read_folder(folder))
    assert check_run(run) == []
    return Result(run, calls)


def proposal(word):
    return json.dumps({"structure": word, "rationale": f"why not {word}"})


def saying(*replies):
    """A server's script: these replies, then new valid words for ever."""
    words = map("".join, itertools.product("abc", repeat=5))
    stream = itertools.chain(replies, map(proposal, words))
    return lambda body: next(stream)


def model_at(server, **settings):
    return {"kind": "openai", "name": "m", "base_url": server.base_url, **settings}
