"""AdaEvolve: recent gains steer exploration, the turns of islands, and when to ask for ideas."""

from evostudy.pipeline.scaffolds.policies.adaevolve._policy import AdaEvolve

__all__ = ["AdaEvolve"]
