"""Stands in for OpenEvolve where an evaluator imports its result type."""

from .evaluation_result import EvaluationResult

__all__ = ["EvaluationResult"]
