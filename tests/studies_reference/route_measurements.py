"""Measures the route model against independent computations. Importing this imports pykep."""

from functools import cache
from itertools import product

import numpy as np
import pykep
from scipy.integrate import solve_ivp

from evostudy.pipeline.problems.structures import Meter
from evostudy.studies.route_search import ephemeris, final_test, lambert, mission
from evostudy.studies.route_search.flight import Flight
from evostudy.studies.route_search.routes import Routes

JPL = "EVEEEJSJA|00000011"
# JPL's encounter dates, and the best impulsive timing, as the fcmaes-rust tutorial gives them.
JPL_TIMING = np.diff([0, 8998, 10276, 11226, 12415, 14171, 14657, 15139, 18414, 18957.0])
BEST_TIMING = np.array(
    [
        9361.25336,
        905.729238,
        956.149428,
        1192.226251,
        1752.260825,
        488.65797,
        482.688224,
        3275.139137,
        543.526205,
    ]
)

routes = cache(Routes)


def best_timing():
    x = BEST_TIMING
    return -routes().proxy(JPL).objective(x[None])[0, 0], routes().metrics(JPL, x)


def integration_misses():
    """For every arc of three of JPL's legs: the misses in km and km/s after integrating it."""
    dates = JPL_TIMING.cumsum()
    places, misses = ephemeris.states_along(JPL[:9], dates)[:, 0], []

    def gravity(_, state):
        return [*state[3:], *(-mission.SUN * state[:3] / np.linalg.norm(state[:3]) ** 3)]

    for leg in (0, 4, 6, 7):
        seconds = JPL_TIMING[leg + 1] * 86_400
        for leaving, arriving in arcs(places[leg], places[leg + 1], seconds, leg >= 6):
            start = [*places[leg], *leaving]
            end = solve_ivp(gravity, (0, seconds), start, "DOP853", rtol=1e-13, atol=1e-9).y[:, -1]
            misses.append(np.linalg.norm(end.reshape(2, 3) - [places[leg + 1], arriving], axis=1))
    return np.array(misses)


def arcs(start, end, seconds, clockwise):
    found = np.empty((lambert.MOST_ARCS, 2, 3))
    return found[: lambert.find_arcs(start.copy(), end.copy(), seconds, clockwise, found)]


def pykep_arcs(start, end, seconds, clockwise):
    solved = pykep.lambert_problem(start, end, seconds, mission.SUN, clockwise, 5)
    return np.stack([solved.v0, solved.v1], axis=1)


def lambert_differences():
    """Over random transfers: how many have other arcs than pykep's, and the worst km/s elsewhere."""
    rng, differing, worst = np.random.default_rng(1), 0, 0.0
    for _ in range(2000):
        days = np.exp(rng.uniform(np.log(14), np.log(4200)))
        bodies = "".join(rng.choice(list(mission.BODIES), 2))
        ends = ephemeris.states_along(bodies, rng.uniform(4000, 15000) + np.array([0, days]))[:, 0]
        transfer = *ends, days * 86_400, bool(rng.integers(2))
        ours, theirs = arcs(*transfer), pykep_arcs(*transfer)
        if len(ours) != len(theirs):
            differing += 1
        else:
            worst = max(worst, np.abs(ours - theirs).max())
    return differing, worst


def scores_beside_exhaustive_search():
    """Our proxy, and every chain of pykep's arcs and flybys on its exact ephemeris."""
    rng, bodies, pairs = np.random.default_rng(2), "EVEJSA", []
    proxy = routes().proxy(f"{bodies}|00001")
    for x in rng.uniform(proxy.lower, np.minimum(proxy.upper, [1e9, *[1500] * 5]), (10, 6)):
        states = ephemeris.states_along(bodies, x.cumsum())
        legs = [
            pykep_arcs(*states[leg : leg + 2, 0], x[leg + 1] * 86_400, leg == 4)
            - states[leg : leg + 2, 1]
            for leg in range(5)
        ]
        best = max(plain_score(chain, bodies, states[-1, 1]) for chain in product(*legs))
        pairs.append((-proxy.objective(x[None])[0, 0], best))
    return np.array(pairs)


def plain_score(chain, bodies, asteroid_velocity):
    delta_v = max(0, np.linalg.norm(chain[0][0]) - 2.5)
    for before, after, body in zip(chain, chain[1:], bodies[1:], strict=False):
        at = mission.BODIES.index(body)
        delta_v += pykep.fb_dv(before[1], after[0], mission.GRAVITY[at], mission.SAFE_RADIUS[at])
    return 1500 * np.exp(-delta_v / 24.516625) * abs(chain[-1][1] @ asteroid_velocity)


def refined_jpl():
    """L1 from JPL's dates, its final test, and the final test of two spoilt copies."""
    meter = Meter(300)
    refined = routes().refine(JPL, JPL_TIMING, meter)
    flight = Flight.from_numbers(JPL[:9], np.array(refined.x))
    weaker = flight._replace(impulses=0.999 * flight.impulses)
    faster = flight._replace(velocities=1.001 * flight.velocities)
    finals = [
        final_test.fly_roughly(JPL, np.array(one.numbers())) for one in (flight, weaker, faster)
    ]
    return refined, meter.evaluations, finals


def refined_hopeless_route():
    return routes().refine("EVA|01", np.array([5000.0, 100, 200]), Meter(60))
