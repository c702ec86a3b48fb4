import ast
import math
import runpy
from pathlib import Path

from openevolve.evaluation_result import EvaluationResult

FORBIDDEN = (ast.Import, ast.ImportFrom, ast.Call, ast.Pow, ast.For, ast.While)


def evaluate(program_path):
    nodes = list(ast.walk(ast.parse(Path(program_path).read_text())))
    if sum(isinstance(node, ast.BinOp) for node in nodes) > 12 or any(
        isinstance(node, FORBIDDEN) for node in nodes
    ):
        return {"combined_score": 0.0, "error": "use at most 12 of + - * /, and nothing else"}
    sine = runpy.run_path(program_path)["sine"]
    error, where = max((abs(sine(x) - math.sin(x)), x) for x in (n / 100 for n in range(-157, 158)))
    return EvaluationResult(
        metrics={"combined_score": -math.log10(error + 1e-17), "largest_error": error},
        artifacts={"worst_point": f"The error is largest at x = {where}."},
    )
