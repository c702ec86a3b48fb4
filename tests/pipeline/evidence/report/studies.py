"""Studies made of stored runs that a test spells out."""

import io
from collections import Counter

import numpy as np
from pyarrow import csv

from evostudy.pipeline import etif
from evostudy.pipeline.evidence._record import (
    ArmRecord,
    CellRecord,
    FinalRecord,
    ProblemRecord,
    StudyRecord,
)
from evostudy.pipeline.evidence.report import derive_files
from evostudy.pipeline.results import FinalScore, encode_manifest, encode_table, open_run


def stored_run(steps=(), tables=None, files=None, log=None, **fields):
    """A run's files. `steps` are pairs of evaluations and best value; `log` adds columns."""
    tables, files = dict(tables or {}), dict(files or {})
    if len(steps):
        evaluations, best = np.array(steps, dtype=float).T
        tables["convergence"] = {
            "evaluations": evaluations.astype(int),
            "elapsed_seconds": evaluations / 1000,
            "best_quality": best,
            **(log or {}),
        }
        fields = {
            "actual_evaluations": int(evaluations[-1]),
            "elapsed_seconds": evaluations[-1].item() / 1000,
            **fields,
        }
    links = {role: f"{role}.csv" for role in tables} | fields.pop("artifacts", {})
    files |= {f"{role}.csv": encode_table(columns) for role, columns in tables.items()}
    manifest = {"schema_version": 1, "formulation": "single_objective", "artifacts": links}
    return files | {"run.json": encode_manifest(manifest | fields)}


def ending_at(value, **fields):
    return stored_run([(1, value), (100, value)], **fields)


FAILED = stored_run(status="failed", error={"error_type": "ValueError", "message": "boom"})


class Study:
    """Arms and problems come into being with their first run; seeds count up from 1."""

    def __init__(self, **fields):
        self.fields = fields
        self.arms, self.problems, self.cells, self.stored = {}, {}, [], {}
        self.opened, self._seeds = Counter(), Counter()

    def arm(self, name, excluded=None, parameters=None, **budget):
        self.arms[name] = ArmRecord(
            "de", parameters or {}, budget or {"evaluations": 100}, excluded
        )
        return self

    def problem(self, name, targets=(), is_program=False, kind="function", **settings):
        self.problems[name] = ProblemRecord(kind, settings, "digest", is_program, list(targets))
        return self

    def add(self, arm, problem, *runs, finals=None):
        """A run is its files, a number at which it ends, or None if it is missing."""
        if arm not in self.arms:
            self.arm(arm)
        if problem not in self.problems:
            self.problem(problem)
        for run, final in zip(runs, finals or [None] * len(runs), strict=True):
            self._seeds[arm, problem] += 1
            cell = CellRecord(arm, problem, self._seeds[arm, problem], f"c{len(self.cells)}")
            if run is not None:
                cell.run, cell.attempts, cell.final = f"runs/{cell.id}", 1, final
                self.stored[cell.run] = run if isinstance(run, dict) else ending_at(run)
            self.cells.append(cell)
        return self

    def record(self):
        state = "done" if any(cell.final for cell in self.cells) else "no_final_data"
        fields = {
            "name": "example",
            "command": "evostudy run example.yaml",
            "config": {"name": "example"},
            "seeds": list(range(1, max(self._seeds.values()) + 1)),
            "protocol_digest": "0123abcd" * 8,
            "final": FinalRecord(state, "The final data was opened once."),
        }
        described = {"arms": self.arms, "problems": self.problems, "cells": self.cells}
        return StudyRecord(**(fields | self.fields | described))

    def open(self, path):
        self.opened[path] += 1
        return open_run(path, self.stored[path].__getitem__)

    def derive(self, figures=False):
        return Derived(derive_files(self.record(), self.open, figures))


class Derived(dict):
    def rows(self, path, **where):
        parsing = csv.ParseOptions(newlines_in_values=True)
        converting = csv.ConvertOptions(null_values=[""], strings_can_be_null=True)
        table = csv.read_csv(io.BytesIO(self[path]), None, parsing, converting)
        return [row for row in table.to_pylist() if where.items() <= row.items()]

    def row(self, path, **where):
        (row,) = self.rows(path, **where)
        return row

    def column(self, path, name, **where):
        return [row[name] for row in self.rows(path, **where)]


def simulated(arms, problems, seeds, improvements=60, budget=100_000):
    """Arms of unequal skill that converge, stall or now and then fail. Most optima are known."""
    random, study = np.random.default_rng(0), Study()
    skills = random.uniform(0, 1, arms)
    for problem in range(problems):
        optimum, depth = round(random.uniform(-100, 100), 2), random.uniform(2, 16)
        known = optimum if problem % 5 < 4 else None
        for arm, skill in enumerate(skills + random.normal(0, 0.15, arms)):
            name, runs = f"de[population={10 + 5 * arm}]", []
            study.arm(name, evaluations=budget)
            for _ in range(seeds):
                fractions = np.sort(random.uniform(0, 1, improvements))
                decades = depth * max(0.05, skill + random.normal(0, 0.1)) * fractions**3
                best = optimum + 10 ** (3 + random.normal(0, 0.2) - decades)
                spent = np.maximum(budget**fractions, 1 + np.arange(improvements))
                steps = np.transpose([[*spent, budget], [*best, best[-1]]])
                run = stored_run(steps, optimum=known, requested_evaluations=budget)
                runs.append(FAILED if random.uniform() < 0.01 else run)
            study.add(name, f"bbob_f{problem + 1}", *runs)
    return study


def front_run(points, hypervolume, feasible=None, reference=(4, 4), ideal=None, **fields):
    """A multi-objective run whose log reaches `hypervolume` within 100 evaluations."""
    names = [f"objective_{number}" for number in range(len(points[0]))]
    tables = {"pareto": dict(zip(names, np.array(points, dtype=float).T, strict=True))}
    tables["pareto"]["feasible"] = feasible or [1] * len(points)
    if ideal:
        tables["reference_front"] = dict(zip(names, np.array(ideal, dtype=float).T, strict=True))
    return stored_run(
        [(50, 2), (100, 1), (120, 1)],
        tables,
        log={"hypervolume": [0, hypervolume, 99]} if reference else {},
        formulation="mo",
        objectives=[{"column": name, "label": name, "unit": "m"} for name in names],
        reference=reference and {"point": reference, "front": ideal and "reference_front"},
        **fields,
    )


def archive_run(elites, qd_score, centres=None):
    """A run on 3 by 2 niches. An elite is its niche, its quality and whether it stays there."""
    niches, quality, retained = map(np.array, zip(*elites, strict=True))
    archive = {"niche_id": niches, "grid_x": niches % 3, "grid_y": niches // 3}
    tables = {"qd_archive": archive | {"quality_train": quality, "retained_niche": retained}}
    if centres:
        x, y = zip(*centres, strict=True)
        tables["centers"] = {"niche_id": range(6), "descriptor_x": x, "descriptor_y": y}
    return stored_run(
        [(50, 9), (100, min(quality))],
        tables,
        log={"coverage": [0, len(elites) / 6], "qd_score": [0, qd_score]},
        formulation="qd",
        descriptors=[
            {"column": "descriptor_x", "label": "Height", "bounds": [0, 6]},
            {"column": "descriptor_y", "label": "Speed", "bounds": [-1, 1]},
        ],
        qd={} if centres else {"grid_shape": [3, 2]},
    )


def scaffold_run(folder, programs, winner, tokens=None):
    """`programs` are (id, parent, source, score); each child costs `tokens`, if a model made it."""
    folder.mkdir()
    with etif.TrajectoryWriter(folder, None) as journal:
        for iteration, (name, parent, source, score) in enumerate(programs):
            made = etif.new_candidate(name, source, generation=0, parent_ids=parent and [parent])
            action = "mutate" if parent else "initialize"
            journal.emit("proposal", action, iteration=iteration, new_candidates=[made])
            result = etif.EvaluationResult(True, {"combined_score": score})
            journal.emit(
                "evaluation",
                "evaluate",
                inputs=[etif.candidate_ref(name, "subject")],
                details={"evaluation_stage": "search", "result": result},
            )
    best = np.minimum.accumulate([-score for *_, score in programs])
    calls = np.arange(len(best))
    spent = calls * tokens if tokens else [None] * len(best)
    usage = tokens and {"model_calls": int(calls[-1]), "input_tokens": int(spent[-1])}
    return stored_run(
        list(enumerate(best, 1)),
        files={etif.STREAM_FILE: (folder / etif.STREAM_FILE).read_bytes()},
        log={"model_calls": calls, "tokens": spent, "dollars": [None] * len(best)},
        artifacts={"trajectory": etif.STREAM_FILE},
        winner={"train": best[-1].item(), "candidate_id": winner},
        usage=usage and usage | {"output_tokens": 0},
    )


def with_every_section(folder, text="plain"):
    """Every kind of run, with `text` wherever a user or a model can put some."""
    programs = [("a", None, "x = 1\n", 1.0), ("b", "a", f"x = 2\n{text}\n", 2.0)]
    failed = stored_run(status="failed", error={"error_type": text, "message": text})
    tested = [ending_at(y, winner={"train": y, "validation": y + 1}, optimum=0) for y in (1, 2)]
    finals = [FinalScore(3.0), FinalScore(None)]
    study = Study(name=text, description=text, command=text, config={text: text})
    study.arm("old", excluded=text).problem("program", is_program=True)
    study.add(text, text, *tested, finals=finals).add("rival", text, failed, None)
    study.add("old", text, 1, stored_run(status="skipped", reason=text))
    study.add(text, "program", scaffold_run(folder / "run", programs, "b", tokens=10))
    study.add(text, "flat", front_run([(1, 3), (2, 1)], 7), front_run([(3, 3)], 1))
    study.add(text, "solid", front_run([(1, 3, 2), (2, 1, 1)], 7, reference=(4, 4, 4)))
    centres = [(1, 0), (2, 0.5), (3, -0.5), (4, 0.9), (5, 0), (0, -1)]
    study.add(text, "niches", archive_run([(0, 1, 1), (4, 2, 0)], 1.5))
    return study.add("rival", "niches", archive_run([(1, 3, 1), (5, 2, 1)], 0.8, centres))
