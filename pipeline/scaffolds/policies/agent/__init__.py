"""An external coding agent owns the search. Only our evaluator's scores count."""

from evostudy.pipeline.scaffolds.policies.agent._policy import Agent

__all__ = ["Agent"]
