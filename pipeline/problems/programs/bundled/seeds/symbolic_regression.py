"""A formula for the acceleration of an oscillator."""

import math


# EVOLVE-BLOCK-START
def acceleration(position: float, velocity: float, time: float) -> float:
    spring = 0.5 * position + 0.1 * position**3
    damping = 0.3 * velocity
    drive = 0.3 * math.cos(1.0 * time)
    return drive - spring - damping


# EVOLVE-BLOCK-END
