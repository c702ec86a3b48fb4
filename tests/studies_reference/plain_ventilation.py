"""The room's flow and pollutant in plain NumPy, step by step as a textbook has them."""

import numpy as np

MOVES = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
EAST, NORTH = np.array(MOVES).T[:, :, None, None]
FLOW_WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)[:, None, None]
SCALAR_WEIGHTS = np.array([1 / 3] + [1 / 6] * 4)[:, None, None]


def equilibrium(density, u, v):
    along = EAST * u + NORTH * v
    return FLOW_WEIGHTS * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (u**2 + v**2))


def stream(populations, solid):
    streamed = np.empty_like(populations)
    for k, (east, north) in enumerate(MOVES[: len(populations)]):
        arriving = np.roll(populations[k], (north, east), (0, 1))
        from_wall = np.roll(solid, (north, east), (0, 1))
        streamed[k] = np.where(from_wall, populations[MOVES.index((-east, -north))], arriving)
    return streamed


def flow(solid, speed, max_steps):
    """(2, rows, columns) of velocity, the steps and the residual."""
    inlet, outlet, still = ~solid[:, 0], ~solid[:, -1], np.zeros(solid.shape)
    outlet_speed = min(speed * inlet.sum() / outlet.sum(), 0.15)
    populations, v, earlier = equilibrium(1.0, still, still), still, 0
    for step in range(max_steps + 1):
        populations[:, :, :1] = equilibrium(1.0, speed, 0.0)
        populations[:, :, -1:] = equilibrium(1.0, outlet_speed, v[:, -2:-1].clip(-0.1, 0.1))
        density = populations.sum(axis=0)
        u, v = velocity = (
            np.array([(populations * c).sum(axis=0) for c in (EAST, NORTH)]) / density * ~solid
        )
        if step % 20 == 0 or step == max_steps:
            residual = np.sqrt(((velocity - earlier) ** 2).sum(axis=0)[~solid].mean())
            earlier = velocity
            if step >= 100 and residual <= 5e-4:
                break
        populations = stream(populations + (equilibrium(density, u, v) - populations) / 0.58, solid)
    return velocity, step, residual


def concentrations(solid, velocity, initial, steps):
    """(steps, rows, columns)."""
    shares = SCALAR_WEIGHTS * (1 + 3 * (EAST[:5] * velocity[0] + NORTH[:5] * velocity[1]))
    populations, history = shares * initial, [initial]
    for _ in range(steps):
        populations = stream(populations + (shares * history[-1] - populations) / 0.68, solid)
        populations[:, solid] = populations[:, :, 0] = populations[:, :, -1] = 0
        history.append(populations.sum(axis=0).clip(min=0))
    return np.array(history[1:])


def score(room, releases):
    """The steps and residual of the flow, and each release's exposure, peak and mass left."""
    velocity, steps, residual = flow(
        room.solid, 0.05 * room.design.inlet_speed, room.columns**2 // 2
    )
    measures = []
    for release in releases:
        initial = room.puff(release) * room.interior
        history = concentrations(room.solid, velocity, initial, 15 * room.columns)
        exposure = history[:, room.occupied].mean() / initial[room.occupied].mean()
        peak = history[:, room.receptors].max() / initial.max()  # A covered receptor reads zero.
        measures.append((exposure, peak, history[-1].sum() / initial.sum()))
    return steps, residual, np.array(measures)
