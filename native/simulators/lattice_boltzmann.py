"""Flow (D2Q9) and a passive scalar (D2Q5) in a box with vents, four cells to a vector.

Grids have the shape (rows, columns). Their border is solid, except for *vents*: open cells of the
first column are the inlet, and those of the last the outlet. Inside the kernels a grid is flat,
and a *lattice* holds a row of it for each direction, after collision.

A sweep pulls from the neighbours without asking what they are, so it has no branch. Bounce-back
comes before it: what a solid cell will be asked for is copied into that cell.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evostudy.native.compiling import Floats, helper, kernel, routine
from evostudy.native.lanes import WIDTH, Lanes, fma, if_less, load, spread, store, total

FLOW_TAU = 0.58
SCALAR_TAU = 0.68

Mask = NDArray[np.bool_]
Links = NDArray[np.uint32]

_EAST = (0, 1, 0, -1, 0, 1, -1, -1, 1)
_NORTH = (0, 0, 1, 0, -1, 1, 1, -1, -1)
_OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)
_WEIGHTS = (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)
_CHECK_EVERY, _LEAST_STEPS = 20, 100
_MAX_OUTLET_SPEED, _MAX_SIDEWAYS_SPEED, _MAX_STABLE_SPEED = 0.15, 0.1, 0.35
_PADDING = 2 * WIDTH


@kernel
def settle_flow(
    solid: Mask, inlet_speed: float, max_steps: int, tolerance: float
) -> tuple[Floats, int, float]:
    """From rest to a steady flow: (3, rows, columns) of u, v and density, the steps, the residual.

    The residual is the RMS change of velocity over 20 steps, or NaN if the flow blew up.
    """
    rows, columns = solid.shape
    inlet, outlet = _vent(solid, 0), _vent(solid, columns - 1)
    outlet_speed = min(inlet_speed * len(inlet) / len(outlet), _MAX_OUTLET_SPEED)
    lattice = np.empty((9, solid.size + _PADDING))
    for cell in range(lattice.shape[1]):
        _set_equilibrium(lattice, cell, 0.0, 0.0)
    spare, links = lattice.copy(), _links(solid, lattice)
    fields = np.zeros((3, rows, columns))
    residual, step = math.nan, 0
    while True:
        for cell in inlet:
            _set_equilibrium(lattice, cell, inlet_speed, 0.0)
        for cell in outlet:
            sideways = _moments(spare, cell - 1)[1]
            sideways = max(-_MAX_SIDEWAYS_SPEED, min(sideways, _MAX_SIDEWAYS_SPEED))
            _set_equilibrium(lattice, cell, outlet_speed, sideways)
        if step % _CHECK_EVERY == 0 or step == max_steps:
            residual = _update_fields(lattice, solid, fields)
            has_settled = step >= _LEAST_STEPS and residual <= tolerance
            if has_settled or step == max_steps or math.isnan(residual):
                return fields, step, residual
        _bounce(lattice, links)
        _sweep_flow(lattice, spare, rows, columns)
        lattice, spare, step = spare, lattice, step + 1


@kernel
def carry_scalar(
    solid: Mask, flow: Floats, initial: Floats, weights: Floats, probes: Mask, steps: int
) -> tuple[Floats, Floats]:
    """Advect and diffuse a concentration, which the vents absorb.

    Returns the last concentration, and (steps, 3) after each step: its sum, its sum under
    `weights`, and its highest value at the `probes`.
    """
    rows, columns = solid.shape
    lattice = np.zeros((5, solid.size + _PADDING))
    # For each cell: 1 if it holds any scalar, 3u, 3v, its weight and its concentration.
    cells = np.zeros_like(lattice)
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            if not solid[row, column]:
                cell, amount = row * columns + column, initial[row, column]
                u, v = 3.0 * flow[0, row, column], 3.0 * flow[1, row, column]
                cells[0, cell], cells[1, cell], cells[2, cell] = 1.0, u, v
                cells[3, cell] = weights[row, column]
                lattice[0, cell] = amount / 3
                for k in range(1, 5):
                    lattice[k, cell] = amount / 6 * (1.0 + _EAST[k] * u + _NORTH[k] * v)
    spare, links = lattice.copy(), _links(solid, lattice)
    vents, probed = (_vent(solid, 0), _vent(solid, columns - 1)), _marked(probes, True, 0, 1)
    history = np.zeros((steps, 3))
    for step in range(steps):
        _bounce(lattice, links)
        history[step, 0], history[step, 1] = _sweep_scalar(lattice, spare, cells, rows, columns)
        lattice, spare = spare, lattice
        for vent in vents:
            for cell in vent:
                for k in range(5):
                    lattice[k, cell] = 0.0
        for cell in probed:
            history[step, 2] = max(history[step, 2], cells[4, cell])
    return cells[4, : solid.size].reshape(rows, columns), history


@helper
def _sweep_flow(old: Floats, new: Floats, rows: int, columns: int) -> None:
    """Stream and collide. Solid cells get values too, which nothing reads."""
    keep = 1.0 - 1.0 / FLOW_TAU
    for cell in range(columns + 1, (rows - 1) * columns - 1, WIDTH):
        below, above = cell - columns, cell + columns
        rest = load(old, (0, cell))
        east, west = load(old, (1, cell - 1)), load(old, (3, cell + 1))
        north, south = load(old, (2, below)), load(old, (4, above))
        north_east, south_west = load(old, (5, below - 1)), load(old, (7, above + 1))
        north_west, south_east = load(old, (6, below + 1)), load(old, (8, above - 1))
        rising, falling = north_east - south_west, south_east - north_west
        diagonal = (north_east + south_west) + (north_west + south_east)
        density = (rest + diagonal) + ((east + west) + (north + south))
        volume = 1.0 / density
        u = ((east - west) + (rising + falling)) * volume
        v = ((north - south) + (rising - falling)) * volume
        even = fma(-1.5, fma(u, u, v * v), 1.0)
        straight, slanted = density * (1 / 9 / FLOW_TAU), density * (1 / 36 / FLOW_TAU)
        store(new, (0, cell), fma(keep, rest, 4.0 * straight * even))
        _relax_pair(new, 1, 3, cell, keep * east, keep * west, straight, even, u)
        _relax_pair(new, 2, 4, cell, keep * north, keep * south, straight, even, v)
        _relax_pair(new, 5, 7, cell, keep * north_east, keep * south_west, slanted, even, u + v)
        _relax_pair(new, 8, 6, cell, keep * south_east, keep * north_west, slanted, even, u - v)


@helper
def _relax_pair(
    new: Floats,
    forth: int,
    back: int,
    cell: int,
    kept_forth: Lanes,
    kept_back: Lanes,
    weight: Lanes,
    even: Lanes,
    speed: Lanes,
) -> None:
    """Opposite directions share the even terms of their equilibrium."""
    shared, odd = fma(4.5 * speed, speed, even), 3.0 * speed
    store(new, (forth, cell), fma(weight, shared + odd, kept_forth))
    store(new, (back, cell), fma(weight, shared - odd, kept_back))


@helper
def _sweep_scalar(
    old: Floats, new: Floats, cells: Floats, rows: int, columns: int
) -> tuple[float, float]:
    """Stream and collide. Returns the plain and the weighted sum of the concentration."""
    keep = 1.0 - 1.0 / SCALAR_TAU
    plain = weighted = spread(0.0)
    for cell in range(columns + 1, (rows - 1) * columns - 1, WIDTH):
        rest = load(old, (0, cell))
        east, west = load(old, (1, cell - 1)), load(old, (3, cell + 1))
        north, south = load(old, (2, cell - columns)), load(old, (4, cell + columns))
        amount = rest + ((east + west) + (north + south))
        amount = if_less(amount, 0.0, 0.0, amount) * load(cells, (0, cell))
        plain += amount
        weighted = fma(load(cells, (3, cell)), amount, weighted)
        share = amount * (1 / 6 / SCALAR_TAU)
        along, up = share * load(cells, (1, cell)), share * load(cells, (2, cell))
        store(cells, (4, cell), amount)
        store(new, (0, cell), fma(keep, rest, share + share))
        store(new, (1, cell), fma(keep, east, share + along))
        store(new, (3, cell), fma(keep, west, share - along))
        store(new, (2, cell), fma(keep, north, share + up))
        store(new, (4, cell), fma(keep, south, share - up))
    return total(plain), total(weighted)


@routine
def _links(solid: Mask, lattice: Floats) -> Links:
    """(count, 2): each place in the flat lattice that a wall sends from, and what it sends."""
    (rows, columns), (directions, length) = solid.shape, lattice.shape
    links, count = np.empty((lattice.size, 2), np.uint32), 0
    for k in range(1, directions):
        for row in range(1, rows - 1):
            for column in range(1, columns - 1):
                if solid[row - _NORTH[k], column - _EAST[k]] and not solid[row, column]:
                    cell = row * columns + column
                    links[count, 0] = k * length + cell - _NORTH[k] * columns - _EAST[k]
                    links[count, 1] = _OPPOSITE[k] * length + cell
                    count += 1
    return links[:count]


@routine
def _bounce(lattice: Floats, links: Links) -> None:
    flat = lattice.reshape(-1)
    for link in range(len(links)):
        flat[links[link, 0]] = flat[links[link, 1]]


@routine
def _vent(solid: Mask, column: int) -> NDArray[np.int64]:
    return _marked(solid, False, column, solid.shape[1])


@routine
def _marked(mask: Mask, wanted: bool, first: int, stride: int) -> NDArray[np.int64]:
    """Of every `stride`-th flat cell, those at which the mask is as wanted."""
    flat, found, count = mask.reshape(-1), np.empty(mask.size, np.int64), 0
    for cell in range(first, mask.size, stride):
        if flat[cell] == wanted:
            found[count] = cell
            count += 1
    return found[:count]


@helper
def _set_equilibrium(lattice: Floats, cell: int, u: float, v: float) -> None:
    """At unit density."""
    even = 1.0 - 1.5 * (u * u + v * v)
    for k in range(9):
        speed = _EAST[k] * u + _NORTH[k] * v
        lattice[k, cell] = _WEIGHTS[k] * (even + speed * (3.0 + 4.5 * speed))


@helper
def _moments(lattice: Floats, cell: int) -> tuple[float, float, float]:
    """u, v and density, which a collision leaves as they were."""
    along = up = density = 0.0
    for k in range(9):
        along += _EAST[k] * lattice[k, cell]
        up += _NORTH[k] * lattice[k, cell]
        density += lattice[k, cell]
    return along / density, up / density, density


@helper
def _update_fields(lattice: Floats, solid: Mask, fields: Floats) -> float:
    """Returns the RMS change of velocity, or NaN for an unstable flow."""
    rows, columns = solid.shape
    change, count = 0.0, 0
    for row in range(rows):
        for column in range(columns):
            if not solid[row, column]:
                u, v, density = _moments(lattice, row * columns + column)
                if not (density > 0.0 and u * u + v * v <= _MAX_STABLE_SPEED**2):
                    return math.nan
                change += (u - fields[0, row, column]) ** 2 + (v - fields[1, row, column]) ** 2
                count += 1
                fields[0, row, column], fields[1, row, column] = u, v
                fields[2, row, column] = density
    return math.sqrt(change / count)
