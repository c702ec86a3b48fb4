"""Problems: vectors to optimize (`numeric`) and programs to evolve (`programs`)."""

from evostudy.pipeline.problems._problem import FinalData, Problem

__all__ = ["FinalData", "Problem"]
