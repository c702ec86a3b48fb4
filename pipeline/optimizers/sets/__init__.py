"""Methods whose result is a set of points: a Pareto front, or an archive of elites.

They reach the problem through the same `Search` as the single-objective optimizers. A search here
is a generator, which yields what it holds whenever the convergence table is due another row.
"""

from evostudy.pipeline.optimizers.sets._map_elites import MapElites
from evostudy.pipeline.optimizers.sets._methods import FrontMethod
from evostudy.pipeline.optimizers.sets._mode import Mode

__all__ = ["FrontMethod", "MapElites", "Mode"]
