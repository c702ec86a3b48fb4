"""The search space: routes, with an impulsive proxy and a low-thrust refinement."""

from collections.abc import Mapping
from random import Random

import numpy as np

from evostudy.pipeline.problems.structures import Meter, Proxy, Refinement, StructureModel

from . import grammar
from .descent import descend
from .ephemeris import Floats, state_table
from .impulsive import ImpulsiveTour
from .low_thrust import LowThrustTour, Plan
from .mission import AU, EXHAUST_SPEED, LAUNCH_MASS, NEAREST_TO_SUN

_STAGES = (12, 1e3), (25, 1e5), (25, None)
"""Segments a leg, and the penalty on faults. The last stage only closes the gaps."""
_JPL_FINAL_MASS = 1_442.9


class Routes(StructureModel):
    task = f"""\
Find a route of gravity assists for GTOC1. A spacecraft of 1,500 kg leaves Earth between 2010 and \
2030 and strikes the asteroid 2001 TW229 (a = 2.59 AU, e = 0.27) within 30 years. The score is its \
final mass times |(v_asteroid - v_spacecraft) . v_asteroid|, so a fast, head-on impact that needs \
little propellant is best. Its engine gives only 0.04 N. Dates are tuned for you.

Write a route as its bodies, a |, and a digit for each leg: 0 if the leg runs as the planets do, \
and 1 if it runs against them. An example is EVEJA|0001. The bodies are V (Venus), E (Earth), \
J (Jupiter), S (Saturn) and A (the asteroid). A route starts at E, ends at A, and has 3 to \
{grammar.MOST_ENCOUNTERS} bodies. None comes more than {grammar.MOST_REPEATS} times in a row, and \
J and S come at most {grammar.MOST_GIANTS} times together."""

    def __init__(self) -> None:
        self._table = state_table()
        tour = self._tour("EVA|00")
        tour.objectives(np.array([tour.lower]))  # Compiles, before the run's clock starts.

    def check(self, text: str) -> str:
        return str(grammar.parse(text))

    def sample(self, rng: Random) -> str:
        return str(grammar.sample(rng))

    def mutate(self, structure: str, rng: Random) -> str:
        return str(grammar.mutate(grammar.parse(structure), rng))

    def family(self, structure: str) -> str:
        return grammar.parse(structure).bodies

    def proxy(self, structure: str) -> Proxy:
        tour = self._tour(structure)
        return Proxy(tour.objectives, tour.lower, tour.upper, constraints=1, vectorized=True)

    def niche(self, structure: str, x: Floats) -> str:
        """Length, inner visits, giants, reversals, and duration in steps of five years."""
        route = grammar.parse(structure)
        inner, years = len(route.bodies) - len(route.giants) - 1, 5 * int(x[1:].sum() / 365.25 / 5)
        return f"L{len(route.bodies)}-I{inner}-T{route.giants}-R{route.reversals}-F{years}y"

    def metrics(self, structure: str, x: Floats) -> Mapping[str, float]:
        tour = self._tour(structure)
        delta_v, score = tour.delta_v(x), -tour.objectives(x[np.newaxis])[0, 0]
        mass = LAUNCH_MASS * np.exp(-delta_v / EXHAUST_SPEED)
        return {
            "fixed_mass_score_l0": score * _JPL_FINAL_MASS / mass,
            "flight_days": x[1:].sum(),
            "delta_v_km_s": delta_v,
        }

    def refine(self, structure: str, x: Floats, meter: Meter) -> Refinement:
        """One evaluation flies the whole tour, with its gradients."""
        bodies = self.family(structure)
        plan = Plan.coasting(x.cumsum(), self._tour(structure).relative_velocities(x))
        for done, (segments, penalty) in enumerate(_STAGES):
            tour, share = LowThrustTour(bodies, segments), meter.remaining // (len(_STAGES) - done)
            start = tour.vector(plan.split(segments))
            vector, mismatch = descend(meter.count(tour.linearize), start, penalty, share)
            plan = tour.plan(vector)
        flight = plan.flight(bodies)
        nearest = min(np.linalg.norm(path[:, 0], axis=1).min() for path in flight.paths())
        return Refinement(
            objective=-flight.score(flight.velocities[-1, 1]),
            violation=max(mismatch, (NEAREST_TO_SUN - nearest) / AU),
            x=flight.numbers(),
            metrics={"final_mass_kg": flight.masses()[-1], "nearest_sun_au": nearest / AU},
        )

    def _tour(self, structure: str) -> ImpulsiveTour:
        return ImpulsiveTour(grammar.parse(structure), self._table)
