"""Methods whose result is a set of points: a Pareto front, or an archive of elites.

They reach the problem through the same `Search` as the single-objective optimizers. A method
searches into a `Collection`, which then validates, selects the winner and writes the run's files.
"""

from evostudy.pipeline.optimizers.sets._map_elites import MapElites
from evostudy.pipeline.optimizers.sets._mode import Mode
from evostudy.pipeline.optimizers.sets._nsga2 import Nsga2

__all__ = ["MapElites", "Mode", "Nsga2"]
