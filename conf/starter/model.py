"""Fits a damped wave to noisy measurements. Replace it with your own problem.

Each function takes the parameters as a NumPy array, and gives a number to minimize.
"""

import numpy as np


def wave(x, times):
    amplitude, damping, frequency, phase = x
    return amplitude * np.exp(-damping * times) * np.cos(frequency * times + phase)


def measure(seed):
    generator = np.random.default_rng(seed)
    times = generator.uniform(0, 5, 60)
    return times, wave([2.0, 0.4, 6.0, 0.5], times) + generator.normal(0, 0.05, 60)


TIMES, VALUES = measure(seed=1)


def training_error(x):
    return np.mean((wave(x, TIMES) - VALUES) ** 2)


def validation_error(x):
    times, values = measure(seed=2)
    return np.mean((wave(x, times) - values) ** 2)


def test_error(x):
    times, values = measure(seed=3)
    return np.mean((wave(x, times) - values) ** 2)
